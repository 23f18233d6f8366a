# The front door. CMake does the building; test peers and Python tools are kept in .cache/.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Each pytest worker runs a JVM of its own. The Spark tests run apart, to share one cluster.
TEST_WORKERS ?= 2
BENCH_ROWS ?= 10000000
# For example '--only compact --scale 0.05'; '--help' lists them.
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 600
# By default, all.
FUZZ_TARGETS ?=
VENV := .cache/venv
BENCH_VENV := .cache/bench-venv
JAVA := .cache/java
MINIO := .cache/minio

# $(call release,ON or OFF) builds build/floodmark. ON is for the tests: it makes warnings errors,
# and adds the Python package.
release = cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DFLOODMARK_WERROR=$(1) \
	-DFLOODMARK_PYTHON=$(1) && cmake --build build -j $(JOBS)

.PHONY: all demo test bench bench-speed bench-indexes bench-driver lint format peers clean
.PHONY: package test-install configure-sanitize build-packages dist-packages test-packages
.PHONY: fuzz fuzzer test-fuzz test-threads
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all: build-packages
	$(call release,OFF)

demo: all
	examples/demo.sh

test: peers lint
	$(call release,ON)
	cmake --build build/sanitize -j $(JOBS)
	cd build/sanitize && ctest -j $(JOBS) --output-on-failure --no-tests=error
	FLOODMARK_BUILD=build/sanitize $(VENV)/bin/pytest -n $(TEST_WORKERS) --ignore tests/spark
	FLOODMARK_BUILD=build/sanitize $(VENV)/bin/pytest tests/spark
	$(MAKE) test-threads test-fuzz

test-threads: test-packages
	cmake -S . -B build/threads -DCMAKE_BUILD_TYPE=None -DFLOODMARK_TESTS=ON \
		-DCMAKE_C_FLAGS='-fsanitize=thread -g1'
	cmake --build build/threads -j $(JOBS) --target threads
	rm -rf build/threads/scratch && mkdir build/threads/scratch
	build/threads/tools/threads build/threads/scratch

test-fuzz: fuzzer
	rm -rf build/fuzz/brief
	$(VENV)/bin/python tests/fuzz/run.py build/fuzz/fuzz build/fuzz/brief --runs 3000 --jobs $(JOBS)

fuzz: fuzzer
	$(VENV)/bin/python tests/fuzz/run.py build/fuzz/fuzz build/fuzz/corpus $(FUZZ_TARGETS) \
		--seconds $(FUZZ_SECONDS) --jobs $(JOBS)

fuzzer: test-packages $(VENV)/ready
	CC=clang cmake -S tests/fuzz -B build/fuzz
	cmake --build build/fuzz -j $(JOBS)

package: dist-packages all
	rm -rf build/dist
	cd build && cpack -G DEB -B dist && rm -r dist/_CPack_Packages
	python3 -m venv build/pip
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) build/pip/bin/pip wheel --quiet --wheel-dir build/dist .
	ls build/dist/*

# Apart from `test`, because it compiles the library twice more.
test-install: package $(VENV)/ready
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(VENV)/bin/pytest tests/installed_wheel.py

bench: bench-speed bench-indexes bench-driver

bench-speed: all $(BENCH_VENV)/ready $(JAVA)/classes/ready
	PYTHONPATH=bench:tests $(BENCH_VENV)/bin/python -m speed $(BENCH_FLAGS)

bench-indexes: all $(VENV)/ready $(JAVA)/classes/ready
	mkdir -p build/bench
	PYTHONPATH=tests $(VENV)/bin/python bench/rebuilds.py --rows $(BENCH_ROWS) >build/bench/rebuilds.md
	PYTHONPATH=tests $(VENV)/bin/python bench/range_size.py --rows $(BENCH_ROWS) --rounds 20 \
		>build/bench/range_size.md
	cat build/bench/rebuilds.md build/bench/range_size.md

bench-driver: all $(VENV)/ready
	PYTHONPATH=bench:tests $(VENV)/bin/python bench/driver.py

lint: configure-sanitize $(VENV)/ready
	scripts/lint $(VENV) build/sanitize $(JOBS)

format: $(VENV)/ready
	scripts/sources c h java | xargs clang-format -i
	$(VENV)/bin/ruff check --fix-only --quiet
	$(VENV)/bin/ruff format

peers: $(VENV)/ready $(JAVA)/classes/ready $(MINIO)/bin/minio

clean:
	rm -rf build

configure-sanitize: test-packages
	cmake -S . -B build/sanitize -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG='-g -O1' \
		-DFLOODMARK_TESTS=ON -DFLOODMARK_SANITIZE=ON -DFLOODMARK_WERROR=ON -DFLOODMARK_PYTHON=ON

build-packages dist-packages test-packages:
	@scripts/install-packages $(@:-packages=)

$(VENV)/ready: tests/requirements.txt
$(BENCH_VENV)/ready: bench/requirements.txt tests/requirements.txt
$(VENV)/ready $(BENCH_VENV)/ready: | test-packages
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $(firstword $^)
	touch $@

$(MINIO)/bin/minio:
	scripts/install-minio $(abspath $(MINIO))

$(JAVA)/jars/ready: tests/peers/java/pom.xml | test-packages
	rm -rf $(@D) $(JAVA)/spark
	mvn --batch-mode --quiet --file $< -Dcache=$(abspath $(JAVA)) dependency:copy
	touch $@

$(JAVA)/classes/ready: $(wildcard tests/peers/java/*.java) $(JAVA)/jars/ready
	rm -rf $(@D)
	javac --release 17 -proc:none -cp '$(JAVA)/jars/*' -d $(@D) $(filter %.java,$^)
	touch $@
