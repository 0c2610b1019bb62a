# Each target installs what it lacks: Debian packages through apt, everything else under build/.
# PYTHON=python3.12 chooses the interpreter.

N = 2
export DIST = dist

.PHONY: run notebook test soak lint bench docs wheel abi go clean
.NOTPARALLEL:

run:
	@scripts/run.sh '$(N)'

notebook:
	@scripts/notebook.sh $(LAB)

test:
	@scripts/test.sh

soak:
	@scripts/soak.sh $(SOAK)

lint:
	@scripts/lint.sh

bench:
	@scripts/bench.sh $(BENCH)

docs:
	@scripts/docs.sh

wheel:
	@scripts/wheel.sh "$$DIST" $(PYTHONS)

abi:
	@bash -c '. scripts/setup.sh && need_system && need_pmr && need_python_packages test && python tests/abi/abi_list.py'

go:
	@bash -c '. scripts/setup.sh && need_system && need_go && echo "Go is $$(command -v go)"'

clean:
	rm -rf build dist python/*.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +
