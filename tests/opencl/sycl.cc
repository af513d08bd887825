// A SYCL program. With the argument "group" or "local", it makes a mistake.
#include <cstdio>
#include <string>
#include <sycl/sycl.hpp>

static constexpr size_t count = 64;

// Three launches.
static void compute(sycl::queue &queue)
{
	int *shared = sycl::malloc_shared<int>(count, queue);
	sycl::buffer<int> buffer{ count };

	queue.parallel_for(sycl::range<1>(count), [=](sycl::id<1> i) { shared[i] = int(i); }).wait();
	queue.submit([&](sycl::handler &handler) {
		sycl::accessor out{ buffer, handler, sycl::write_only, sycl::no_init };
		sycl::local_accessor<int> tile{ 8, handler };

		handler.parallel_for(sycl::nd_range<1>(count, 8), [=](sycl::nd_item<1> item) {
			tile[item.get_local_id(0)] = shared[item.get_global_id(0)];
			sycl::group_barrier(item.get_group());
			out[item.get_global_id(0)] = tile[7 - item.get_local_id(0)];
		});
	});
	std::printf("%d\n", sycl::host_accessor{ buffer }[0]);
	queue.single_task([=] { shared[0] = 1; }).wait();
	sycl::free(shared, queue);
}

static void make_mistake(sycl::queue &queue, const std::string &mistake)
{
	size_t most = queue.get_device().get_info<sycl::info::device::max_work_group_size>();

	if (mistake == "group")
		queue.parallel_for(sycl::nd_range<2>({ most, 2 }, { most, 2 }), [=](sycl::nd_item<2>) {}).wait();
	if (mistake == "local")
		queue.submit([&](sycl::handler &handler) {
			     sycl::local_accessor<char> tile{
				     queue.get_device().get_info<sycl::info::device::local_mem_size>() + 1, handler
			     };

			     handler.parallel_for(sycl::nd_range<1>(8, 8),
						  [=](sycl::nd_item<1> item) { tile[item.get_local_id(0)] = 1; });
		     }).wait();
}

int main(int argc, char **argv)
{
	sycl::device device{ sycl::cpu_selector_v };
	sycl::queue queue{ device };

	compute(queue);

	auto parts = device.create_sub_devices<sycl::info::partition_property::partition_equally>(
		device.get_info<sycl::info::device::max_compute_units>() / 2);
	sycl::context context{ parts };
	for (size_t i = 0; i < 2; i++) {
		sycl::queue part_queue{ context, parts[i] };

		compute(part_queue);
	}

	try {
		make_mistake(queue, argc > 1 ? argv[1] : "");
	} catch (const sycl::exception &) {
		std::puts("swallowed");
	}
}
