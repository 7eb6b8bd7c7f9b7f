BUILD ?= build
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

PACKAGES := fuse3 libxxhash liblz4 libarchive libisal libpcre2-8 ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
INCLUDES = -Iengine $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES))) \
	-isystem $(PYTHON_INCLUDE)
COMPILE_FLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -fPIC \
	-fvisibility=hidden -ffp-contract=off -ffunction-sections $(WARNINGS) $(INCLUDES) \
	-DRDDFS_PYTHON='"$(PYTHON)"'
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,--gc-sections
LIBRARIES := $(shell pkg-config --libs $(PACKAGES)) -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
ENGINE := $(filter-out $(BUILD)/obj/engine/python/%,$(call objects,engine/*.c engine/*/*.c))
ARCHIVE := $(BUILD)/obj/libengine.a
LIBRARY := $(BUILD)/lib/rddfs
EXTENSION := $(LIBRARY)/rddfs/_engine.abi3.so
MODULES := $(patsubst engine/python/%,$(LIBRARY)/%,$(shell find engine/python -name '*.py'))
COMMANDS := $(if $(wildcard fs/*.c),$(BUILD)/bin/rddfs) \
	$(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/rddfs-*.c))
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

.PHONY: all clean
.SECONDARY:

all: $(COMMANDS) $(EXTENSION) $(LIBRARY)/compiled

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(ARCHIVE): $(ENGINE)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/rddfs: $(call objects,fs/*.c) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) -lcmocka -o $@

$(EXTENSION): $(call objects,engine/python/*.c) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(LIBRARIES) -o $@

$(LIBRARY)/%.py: engine/python/%.py
	@mkdir -p $(@D)
	@cp $< $@

# A virtual environment without cloudpickle borrows the system's from `fallback`.
$(LIBRARY)/compiled: $(MODULES)
	@mkdir -p $(LIBRARY)/fallback
	ln -sfn "$$($(PYTHON) -c 'import cloudpickle; print(*cloudpickle.__path__)')" \
		$(LIBRARY)/fallback/cloudpickle
	$(PYTHON) -m compileall -q $(LIBRARY)/rddfs $(LIBRARY)/pyspark
	@touch $@

# One file through clang-tidy: make tidy/engine/options.c
tidy/%:
	clang-tidy --quiet $* -- $(COMPILE_FLAGS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
