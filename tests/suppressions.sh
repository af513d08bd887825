#!/usr/bin/env bash
# Suppression files and baselines.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

BUGGY=$SAMPLES/zero-volume-grid

# run_with STATUS CONTENTS, which printf expands.
run_with() {
	printf '%b' "$2" >lines
	exits "$1" "$GPUCHECK" run --suppressions lines -- sh -c "cd / && '$BUGGY'"
}

test_patterns_match_kernel_function_file_or_library() {
	for pattern in '^scale(float*, int)$' scale_all 'sc*_all' '^zero-volume-grid.c$' 'samples/zero-volume-grid$'; do
		run_with 0 "zero-volume-grid:$pattern"
		lacks 'error:' err
		grep 'suppressed 1 time$' err
	done
	run_with 0 '*:scale_all'
}

test_other_rules_and_near_misses_still_fail() {
	for line in 'grid-too-large:scale_all' 'zero-volume-grid:^cale_all' 'zero-volume-grid:scale_al$' 'zero-volume-grid:scale?all'; do
		run_with 86 "$line"
		grep -F "suppression never used, line 1: $line" err
	done
}

test_files_as_people_save_them() {
	for contents in '\xef\xbb\xbfzero-volume-grid:scale_all$\r\n' '# why\r\n\r\n \tZERO-Volume-Grid : scale_all$  \r\n\r\n' '# why\rzero-volume-grid:scale_all$\r'; do
		run_with 0 "$contents"
	done
}

test_bad_files_are_refused_with_the_cause() {
	run_with 2 '# why\n\nzero-volume-gird:x\n'
	grep "line 3: there is no rule 'zero-volume-gird'; the nearest is 'zero-volume-grid'" err
	run_with 2 'scale_all\n'
	grep 'line 1: write it as rule:pattern' err
	run_with 2 '\xff\xfez\x00'
	grep 'UTF-16' err
	exits 2 "$GPUCHECK" run --suppressions absent -- "$BUGGY"
	grep 'No such file' err
}

test_generated_lines_suppress_in_a_report_and_in_the_preload() {
	for sample in zero-volume-grid shared-memory-too-large; do
		preloaded "$SAMPLES/$sample"
	done
	exits 86 "$GPUCHECK" report --gen-suppressions --output lines
	[ "$(wc -l <lines)" = 2 ]
	exits 0 "$GPUCHECK" report --suppressions lines
	grep 'suppressed 2 times' out
	exits 0 preloaded GPUCHECK_SUPPRESSIONS=lines GPUCHECK_ACTION=abort "$BUGGY"
}

test_all_of_a_lines_patterns_have_to_match() {
	run_with 0 'zero-volume-grid:^scale( && scale_all  &&  ^zero-volume-grid.c > main > scale_all$'
	run_with 86 'zero-volume-grid:^scale( && other'
	run_with 86 'zero-volume-grid:^zero-volume-grid.c > main$'
	run_with 86 'zero-volume-grid:main*scale_all'
	run_with 2 'zero-volume-grid:scale_all &&'
	grep 'line 1: a pattern is missing' err
}

test_generated_lines_are_as_narrow_as_the_finding() {
	cp --no-preserve=mode "$SUPPORT/callers.c" .
	compile callers callers.c
	exits 86 "$GPUCHECK" run --gen-suppressions --output lines -- ./callers 'first && more' old direct lower
	sed -i '1i\\n' callers.c
	compile callers callers.c
	exits 0 "$GPUCHECK" run --suppressions lines -- ./callers 'first && more' old direct lower
	for word in new upper; do
		exits 86 "$GPUCHECK" run --suppressions lines -- ./callers 'first && more' $word
	done
	exits 86 "$GPUCHECK" run --suppressions lines -- ./callers second old
}

test_run_and_report_agree() {
	local words=(first old second old old new sort search)
	local outcome='[[.findings[] | [.count, .test, .stack, [.callers[] | .count, .tests]]], .suppressions]'
	compile callers "$SUPPORT/callers.c"
	exits 86 "$GPUCHECK" run --report-dir all --output merged.json -- ./callers "${words[@]}"
	for pattern in old_bug new_bug '^first$' '^second$' bsearch 'sort && second'; do
		echo "out-of-bounds:$pattern" >lines
		exits 86 "$GPUCHECK" run --suppressions lines --output run.json -- ./callers "${words[@]}"
		grep 'findings were suppressed' err
		for input in all merged.json; do
			exits 86 "$GPUCHECK" report --suppressions lines --output report.json $input
			diff <(jq "$outcome" run.json) <(jq "$outcome" report.json)
		done
	done
}

test_baseline_outlasts_line_shifts_and_rebuilds_but_admits_nothing_new() {
	cp "$SOURCE_DIR/samples/zero-volume-grid.c" app.c
	chmod u+w app.c
	compile app app.c -O0
	exits 86 "$GPUCHECK" run --output baseline.json -- ./app
	sed -i '1i\\n\n' app.c
	compile app app.c -O1
	exits 0 "$GPUCHECK" run --baseline baseline.json -- ./app
	grep '1 more in the baseline' err
	sed -i 's/^\treturn cuLaunchKernel\(.*\)/\tcuLaunchKernel\1\n&/' app.c
	compile app app.c -O0
	exits 86 "$GPUCHECK" run --baseline baseline.json -- ./app
	grep '^gpucheck: 1 error' err
	exits 2 "$GPUCHECK" run --baseline app.c -- ./app
}

run_tests
