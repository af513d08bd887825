#!/usr/bin/env bash
# Findings in a Python process. PYTHONS names more interpreters to try.
# shellcheck source=tests/harness/tap.sh
. "$SOURCE_DIR/tests/harness/tap.sh"

LAUNCHER=$SOURCE_DIR/tests/support/launcher.py

line_of() {
	grep -n "# line $1" "$LAUNCHER" | cut -d: -f1
}

test_location_is_the_users_python_line() {
	for interpreter in "$PYTHON" ${PYTHONS-}; do
		exits 86 "$GPUCHECK" run --output merged.json -- "$interpreter" "$LAUNCHER"
		grep "#1 without_gil  launcher.py:$(line_of A)$" err
		jq -e --argjson a "$(line_of A)" --argjson b "$(line_of B)" '
			[.findings[] | select(.severity == "error") | [.count, .test, .python_stack[0].function, .location.function, .location.line]]
			== [[3, "test_a.py::test_one[x]", "launch", "without_gil", $a], [1, null, "launch", "with_gil_é", $b]]' merged.json
	done
}

test_suppression_by_test_and_by_python_function() {
	echo '*:^test_a.py::test_one' >partial
	exits 86 "$GPUCHECK" run --suppressions partial -- "$PYTHON" "$LAUNCHER"
	grep 'suppressed 3 times' err
	"$GPUCHECK" report --gen-suppressions >>partial || true
	grep -x 'zero-volume-grid:^with_gil_é\$' partial
	exits 0 "$GPUCHECK" run --suppressions partial -- "$PYTHON" "$LAUNCHER"
}

run_tests
