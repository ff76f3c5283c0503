# Sets up .venv and works there. With PYTHON=... it uses that interpreter and its torch instead.
TORCH ?= 2.13.0

ifndef PYTHON
PYTHON := $(CURDIR)/.venv/bin/python
ENVIRONMENT := .venv/torch-$(TORCH)
endif
export PYTHON
# For ninja and clang-format.
export PATH := $(dir $(shell command -v $(PYTHON) || echo $(PYTHON))):$(PATH)

PYTEST := $(PYTHON) -m pytest -q
PROJECT_FILES := git ls-files --cached --others --exclude-standard

.PHONY: test build wheel test-cpu test-npu test-triton test-arm test-arm-quick test-exhaustive test-torch \
  test-ubsan lint benchmark reference
.NOTPARALLEL:

test: test-cpu test-npu

.venv/torch-$(TORCH): requirements-dev.txt
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet torch==$(TORCH) --requirement $<
	rm -f .venv/torch-*
	touch $@

# egg_info lets the environment variables work from this folder, without an installation.
build: $(ENVIRONMENT)
	$(PYTHON) setup.py --quiet egg_info build_ext --inplace

# Its version ends in the release of torch that it fits, as in 0.5.0+torch2.13.
wheel: $(ENVIRONMENT)
	rm -rf build/lib.*
	$(PYTHON) setup.py --quiet egg_info --tag-build=+torch$$($(PYTHON) -c \
	  "import importlib.metadata as m; print(*m.version('torch').split('.')[:2], sep='.')") bdist_wheel

test-cpu: build
	$(PYTEST) --numprocesses=auto --maxprocesses=8 --dist=worksteal

test-npu: build
	tests/npu/run

test-triton: build
	tests/on_triton/run

# Emulation is slow, so these leave out the tests that are the same on every processor.
ARM_PYTEST := python -m pytest -q --timeout=3600
ARM_TESTS := $(addprefix tests/,accelerate autograd cpu inductor/test_fusion.py rules/test_scalars.py) \
  --ignore=tests/cpu/test_instruction_sets.py
ARM_VALUES := tests/cpu/test_values.py tests/accelerate/test_pytorchs_bits.py \
  -k "not complex128 and not decomposition and not test_a_repeated_operand"

# The values are repeated on an Armv9 core with 256-bit SVE, where we and PyTorch take other paths,
# and on the scalar kernels. onnxruntime crashes under qemu as it is imported.
test-arm:
	tests/arm/run --npu make build
	tests/arm/run $(ARM_PYTEST) --numprocesses=auto -k "not onnx and not exported and not decomposition" $(ARM_TESTS)
	QEMU_CPU=max,sve256=on tests/arm/run $(ARM_PYTEST) $(ARM_VALUES)
	ATEN_CPU_CAPABILITY=default tests/arm/run $(ARM_PYTEST) $(ARM_VALUES)
	tests/arm/run --npu $(ARM_PYTEST) tests/npu/test_npu_routes.py tests/npu/test_npu_autograd.py

test-arm-quick:
	tests/arm/run make build
	tests/arm/run $(ARM_PYTEST) $(ARM_VALUES)

test-exhaustive: build
	$(PYTEST) --numprocesses=auto --maxprocesses=8 --dist=loadgroup tests/exhaustive

# It builds every instruction set, and runs this processor's widest. It collects the whole folder, so
# that CI notices a broken import there.
test-ubsan: build
	$(PYTEST) tests/exhaustive -k "undefined and $$($(PYTHON) -c \
	  'import torch_divv3; print(torch_divv3.cpu_capability())')"

# Builds and tests a copy of the project against another release: make test-torch TORCH=2.10.0
test-torch:
	mkdir -p build/torch-$(TORCH)
	$(PROJECT_FILES) | xargs cp --parents --update --target-directory=build/torch-$(TORCH)
	env -u PYTHON $(MAKE) -C build/torch-$(TORCH) test-cpu TORCH=$(TORCH)

# Its libraries go into the environment: make benchmark SUITES="libraries flat"
benchmark: build
	$(PYTHON) -m pip install --quiet --requirement benchmarks/requirements.txt
	$(PYTHON) -m benchmarks $(SUITES)

reference: build
	PYTHONPATH=. $(PYTHON) docs/make_reference.py

lint: $(ENVIRONMENT)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PROJECT_FILES) '*.cpp' '*.h' '*.hpp' | xargs clang-format --dry-run --Werror
