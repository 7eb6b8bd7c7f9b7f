# make            build into build/            make test       the unit, Python and mount tests
# make demo       a tour of the examples       make lint       formatting and static checks
# make install    takes PREFIX and DESTDIR     make bench      takes BENCH='--help'
# make uninstall                               make fuzz       takes FUZZ_SECONDS and FUZZ_SEED
#                                              make soak       takes SOAK_SECONDS
# make deb        a package in build/          make test-no-native, test-lockstep, test-asan, test-tsan
# make test-arm   NEON under qemu              make test-newest  needs micromamba; see tests/newest.sh
# make wheel      one for pip, likewise        make test-old-libfuse  needs micromamba too
#                                              make test-wheel   installs it, and builds with pip
#
# The targets that run checks, and demo, first install the Debian packages that they lack.
# TESTS='tests/mount/ctl.bats ...' narrows any of the test targets.

BUILD ?= build
PYTHON ?= /usr/bin/python3
DEFAULT_PYTHON ?= $(PYTHON)
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60

VERSION := $(shell sed -n 's/.*RDDFS_VERSION "\(.*\)"/\1/p' engine/options.h)
PACKAGES := fuse3 libxxhash liblz4 libzstd snappy libarchive libisal libpcre2-8 nettle ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers $(WERROR)

# These find nothing before the packages are installed, so whatever installs them builds by AGAIN.
PYTHON_INCLUDE := $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))' \
	2>/dev/null)
INCLUDES := -Iengine -isystem $(PYTHON_INCLUDE) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) 2>/dev/null))
LIBRARIES := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm
AGAIN = $(MAKE) -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(or $(JOBS),$(shell nproc)))

COMPILE_FLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -fPIC \
	-fvisibility=hidden -ffp-contract=off -fsigned-char -ffunction-sections $(WARNINGS) $(INCLUDES) \
	-DRDDFS_PYTHON='"$(DEFAULT_PYTHON)"'
COMPILE = $(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,--gc-sections

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
sources = $(sort $(shell find $(wildcard $(1)) -type f $(2)))

ENGINE := $(filter-out $(BUILD)/obj/engine/extension/%,\
	$(call objects,$(call sources,engine,-name '*.c')))
ARCHIVE := $(BUILD)/obj/libengine.a
LIBRARY := $(BUILD)/lib/rddfs
EXTENSION := $(LIBRARY)/rddfs/_engine.abi3.so
PYTHON_SOURCES := $(call sources,python,'(' -name '*.py' -o -name '*.pyi' -o -name py.typed ')')
PRODUCT_SOURCES := $(call sources,engine fs,-name '*.[ch]') $(PYTHON_SOURCES)
MODULES := $(patsubst python/%,$(LIBRARY)/%,$(PYTHON_SOURCES))
COMMANDS := $(BUILD)/bin/rddfs \
	$(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/rddfs-*.c))
COMMAND_PARTS := $(call objects,$(filter-out tools/rddfs-%,$(wildcard tools/*.c)))
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*.c))

.PHONY: always all commands units fuzzers clean demo bench test test-no-native test-asan test-tsan test-spark \
	fuzz soak lint lint-format lint-shell lint-python lint-man lint-layers lint-tidy \
	test-lockstep test-newest test-old-libfuse test-arm install uninstall deb wheel test-wheel
.SECONDARY:
.DELETE_ON_ERROR:

# Building

all: commands $(EXTENSION) $(LIBRARY)/compiled
commands: $(COMMANDS)
units: $(UNITS)
fuzzers: $(FUZZERS)

$(BUILD)/obj/equipped:
	@pkg-config --exists $(PACKAGES) 2>/dev/null && test -f '$(PYTHON_INCLUDE)/Python.h' && \
		$(PYTHON) -c 'import cloudpickle' 2>/dev/null || { \
		echo 'Libraries are missing. tools/setup.sh installs them, or lists them with --list.' >&2; \
		exit 1; }
	@mkdir -p $(@D) && touch $@

# $(call record,TEXT[,COMMAND]) gives a fact a time: it writes the target only if TEXT has changed,
# and then runs COMMAND.
record = printf '%s\n' '$(subst ','\'',$(1))' >$@.new && \
	if cmp -s $@.new $@; then rm $@.new; else $(or $(2),:) && mv $@.new $@; fi

$(BUILD)/obj/flags: always | $(BUILD)/obj/equipped
	@$(call record,$(COMPILE) $(LINK) $(LIBRARIES) $(shell $(CC) --version | head -1))

$(BUILD)/obj/files: always | $(BUILD)/obj/equipped
	@$(call record,$(PYTHON) $(PRODUCT_SOURCES),rm -rf $(LIBRARY))

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

# Every key of the cache holds this digest, so no build serves the answers of another.
$(BUILD)/obj/build_id.c: $(PRODUCT_SOURCES) $(BUILD)/obj/files $(BUILD)/obj/flags
	@printf 'const char rddfs_build_id[] = "%s";\n' \
		"$$(sha256sum - $(PRODUCT_SOURCES) <$(BUILD)/obj/flags | sha256sum | cut -c-32)" >$@

$(BUILD)/obj/build_id.o: $(BUILD)/obj/build_id.c
	$(COMPILE) -c $< -o $@

$(ARCHIVE): $(ENGINE) $(BUILD)/obj/build_id.o
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/rddfs: $(call objects,fs/*.c) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(COMMAND_PARTS) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -lcmocka -o $@

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

$(BUILD)/bench/generate: $(BUILD)/obj/tools/bench/generate.o
	@mkdir -p $(@D)
	$(LINK) $^ -lm -o $@

$(EXTENSION): $(call objects,engine/extension/*.c) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(LIBRARIES) -o $@

$(MODULES): $(LIBRARY)/%: python/% $(BUILD)/obj/files
	@mkdir -p $(@D)
	@cp $< $@

# A virtual environment without cloudpickle borrows the system's from `fallback`.
$(LIBRARY)/compiled: $(MODULES)
	@mkdir -p $(LIBRARY)/fallback
	ln -sfn "$$($(PYTHON) -c 'import cloudpickle; print(*cloudpickle.__path__)')" \
		$(LIBRARY)/fallback/cloudpickle
	$(PYTHON) -m compileall -q $(LIBRARY)/rddfs $(LIBRARY)/pyspark
	@touch $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# Running

demo:
	@tools/setup.sh build
	@echo 'Building rddfs.'
	@+$(AGAIN) all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tools/demo.sh

bench:
	@tools/setup.sh build
	@+$(AGAIN) all $(BUILD)/bench/generate
	@$(PYTHON) -B tools/bench --build $(BUILD) $(BENCH)

# Testing

# tests/spark/run starts the cluster that its own tests need, and tests/wheel builds everything anew.
MOUNT_TESTS := $(filter-out tests/spark/% tests/wheel/%,$(wildcard tests/*/*.bats))
UNIT_TESTS := $(wildcard tests/unit/test_*.c)
PYTHON_TESTS := $(wildcard tests/*/test_*.py)
LOCKSTEP_TESTS := $(filter-out %/test_conduct.py %_growth.py %_lowering.py,\
	$(wildcard tests/native/test_*.py))
CONCURRENT_TESTS := $(patsubst %,tests/%.bats,mount/current mount/readers mount/resilience \
	live/follow live/incremental live/live)

# These start first, so that none of them is left to run alone at the end.
SLOW_TESTS := tests/mount/test_faults.py tests/mount/test_model.py \
	tests/native/test_native_generated.py tests/native/test_native_programs.py \
	tests/mount/sizes.bats tests/commands/install.bats \
	$(patsubst %,tests/%.bats,mount/bounded shuffle/shuffle mount/workers mount/resilience mount/current)
slow_first = $(filter $(1),$(SLOW_TESTS)) $(filter-out $(SLOW_TESTS),$(1))

# $(call run_tests,BUILD,FILES[,PYTHON])
run_tests = RDDFS_BUILD=$(1) PYTHON=$(or $(3),$(PYTHON)) \
	tests/run.sh $(call slow_first,$(or $(TESTS),$(2)))

test:
	@tools/setup.sh build test
	@+$(AGAIN) all units
	@$(call run_tests,$(BUILD),$(PYTHON_TESTS) $(MOUNT_TESTS) $(UNIT_TESTS))

test-no-native:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@RDDFS_TEST_OPTIONS=--no-native $(call run_tests,$(BUILD),$(MOUNT_TESTS))

test-lockstep:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@for way in always never; do \
		RDDFS_LOCKSTEP=$$way $(call run_tests,$(BUILD),$(LOCKSTEP_TESTS)) || exit; \
	done

# A package can be built only with libraries that come from packages.
test-newest:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@RDDFS_BUILD=$(BUILD) tests/newest.sh \
		$(or $(TESTS),$(PYTHON_TESTS) $(filter-out tests/commands/install.bats,$(MOUNT_TESTS)))

test-old-libfuse:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@RDDFS_BUILD=$(BUILD) PYTHON=$(PYTHON) PACKAGES='$(PACKAGES)' \
		tests/old_libfuse.sh $(or $(TESTS),$(wildcard tests/mount/*.bats) tests/live/follow.bats)

test-wheel:
	@tools/setup.sh build test wheel
	@+$(AGAIN) wheel
	@$(call run_tests,$(BUILD),tests/wheel/wheel.bats)

test-arm:
	@tools/setup.sh build arm
	@tests/arm/run

test-spark:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@RDDFS_BUILD=$(BUILD) tests/spark/run

SANITIZING := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all -DRDDFS_ASSERTIONS
ASAN_PYTHON := $(abspath $(BUILD))/asan/python
ASAN_BENCH_PYTHON := $(if $(BENCH_PYTHON),$(ASAN_PYTHON)-bench)

# A plain Python loads the extension, so it needs the runtime preloaded. It frees little at exit.
# The runtime must find C++'s library at once, if a module is to throw exceptions.
$(ASAN_PYTHON): WRAPPED = $(PYTHON)
$(ASAN_PYTHON)-bench: WRAPPED = $(BENCH_PYTHON)
$(ASAN_PYTHON)-bench: PRELOADED = :$(or $(wildcard $(dir $(WRAPPED))../lib/libstdc++.so.6),libstdc++.so.6)
$(ASAN_PYTHON) $(ASAN_PYTHON)-bench: always
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nLD_PRELOAD=%s ASAN_OPTIONS=$$ASAN_OPTIONS:detect_leaks=0 exec %s "$$@"\n' \
		"$$($(CC) -print-file-name=libasan.so)$(PRELOADED)" $(WRAPPED) >$@
	@chmod +x $@

test-asan:
	@tools/setup.sh build test
	@+$(AGAIN) $(ASAN_PYTHON) $(ASAN_BENCH_PYTHON)
	@+$(AGAIN) BUILD=$(BUILD)/asan DEFAULT_PYTHON=$(ASAN_PYTHON) \
		CFLAGS='$(SANITIZING) -fsanitize=address,undefined' all units
	@RDDFS_SANITIZER=address BENCH_PYTHON=$(ASAN_BENCH_PYTHON) \
		$(call run_tests,$(BUILD)/asan,$(PYTHON_TESTS) $(MOUNT_TESTS) $(UNIT_TESTS),$(ASAN_PYTHON))

# The threads are all in the commands, so Python gets the ordinary extension.
test-tsan:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@rm -f $(BUILD)/tsan/lib
	@+$(AGAIN) BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZING) -fsanitize=thread' commands units
	@ln -sfn ../lib $(BUILD)/tsan/lib
	@RDDFS_SANITIZER=thread $(call run_tests,$(BUILD)/tsan,$(CONCURRENT_TESTS) $(UNIT_TESTS))

fuzz:
	@tools/setup.sh build fuzz
	@+$(AGAIN) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZING) -fsanitize=address,undefined,fuzzer-no-link' fuzzers
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(call run_tests,$(BUILD)/fuzz,$(wildcard tests/fuzz/*.c))

soak:
	@tools/setup.sh build test
	@+$(AGAIN) all
	@RDDFS_BUILD=$(BUILD) $(PYTHON) -B -m pytest -qs -p no:cacheprovider tests/mount/soak.py

# Static checks

C_SOURCES = $(call sources,engine fs tools tests,-name '*.[ch]')
SHELL_SOURCES = .ci/run tests/arm/run tests/spark/run tools/package/mount.fuse.rddfs \
	$(call sources,tools tests examples,-regex '.*\.\(sh\|bash\|bats\)')

# Warnings are errors here, in a build of its own unless the ordinary one is as strict.
lint:
	@tools/setup.sh build test lint
	@+$(AGAIN) -k BUILD=$(BUILD)$(if $(WERROR),,/strict) WERROR=-Werror \
		lint-format lint-shell lint-python lint-man lint-layers all units lint-tidy

lint-format:
	clang-format --dry-run --Werror $(C_SOURCES)

lint-shell:
	shellcheck -x -P SCRIPTDIR $(SHELL_SOURCES)

lint-python:
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy python/rddfs python/pyspark
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy-bench $(wildcard tools/*/*.py tools/*.py)

# Lesser remarks include that our own pages are not installed.
lint-man:
	mandoc -T lint -W warning man/*

lint-layers:
	$(PYTHON) -B tools/check_layers.py

lint-tidy: $(addprefix tidy/,$(filter %.c,$(C_SOURCES)))

# One file: make tidy/engine/options.c
tidy/%:
	@report=$$(clang-tidy --quiet $* -- $(COMPILE_FLAGS) 2>&1) || { printf '%s\n' "$$report"; false; }

# Installing

ROOT = $(DESTDIR)$(PREFIX)
SITE = $(shell $(PYTHON) -B tools/package/site_package.py where '$(PREFIX)')
ZSH_COMPLETIONS = share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

# Each is SOURCE:DESTINATION, within the prefix.
PROGRAMS = $(foreach file,$(COMMANDS),$(file):bin/$(notdir $(file))) \
	tools/package/mount.fuse.rddfs:sbin/mount.fuse.rddfs
FILES = $(foreach file,$(MODULES) $(EXTENSION),$(file):$(file:$(BUILD)/%=%)) \
	$(foreach page,$(wildcard man/*),$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(foreach name,$(notdir $(COMMANDS)),\
		tools/package/completion.bash:share/bash-completion/completions/$(name)) \
	tools/package/completion.zsh:$(ZSH_COMPLETIONS)/_rddfs \
	tools/package/rddfs@.service:lib/systemd/user/rddfs@.service \
	$(foreach file,$(wildcard README.md CHANGELOG.md LICENSE docs/*) $(call sources,examples,! -name '*.pyc'),\
		$(file):share/doc/rddfs/$(file))

# $(call place,MODE,PAIRS)
place = for pair in $(2); do install -D -m $(1) "$${pair%%:*}" '$(ROOT)'/"$${pair\#*:}" || exit; done

install: all
	rm -rf '$(ROOT)/lib/rddfs' '$(ROOT)/$(SITE)/rddfs'
	@$(call place,755,$(PROGRAMS))
	@$(call place,644,$(FILES))
	sed -i 's|@PREFIX@|$(PREFIX)|' '$(ROOT)/sbin/mount.fuse.rddfs' \
		'$(ROOT)/lib/systemd/user/rddfs@.service'
	install -d '$(ROOT)/lib/rddfs/fallback'
	cp -P $(LIBRARY)/fallback/cloudpickle '$(ROOT)/lib/rddfs/fallback'
	umask 022 && $(PYTHON) -m compileall -q -d '$(PREFIX)/lib/rddfs' '$(ROOT)/lib/rddfs'
	umask 022 && $(PYTHON) -B tools/package/site_package.py write $(LIBRARY) '$(ROOT)/$(SITE)/rddfs'

uninstall:
	@for pair in $(PROGRAMS) $(FILES); do rm -f '$(ROOT)'/"$${pair#*:}" || exit; done
	rm -rf '$(ROOT)/lib/rddfs' '$(ROOT)/$(SITE)/rddfs' '$(ROOT)/share/doc/rddfs'

deb:
	@tools/setup.sh build package
	@rm -rf $(BUILD)/deb
	@+$(AGAIN) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/rddfs
	@tools/package/deb.sh $(BUILD)/deb $(VERSION)

wheel:
	@tools/setup.sh build
	@rm -rf $(BUILD)/wheel $(BUILD)/rddfs-*.whl
	@+$(AGAIN) install PREFIX=$(abspath $(BUILD))/wheel SITE=site
	@$(PYTHON) -B tools/package/wheel_backend.py $(BUILD)/wheel $(BUILD)
