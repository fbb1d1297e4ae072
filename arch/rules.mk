# The processor that cordon is built for. It is this machine's, unless ARCH names the other one.
# SYSROOT is a folder with that processor's headers and libraries.

folder_of = $(patsubst amd64,x86_64,$(patsubst arm64,aarch64,$(1)))

BUILD_ARCHITECTURE := $(call folder_of,$(shell uname -m))
# Other tools leave an ARCH in the environment, which must not start a cross build.
WANTED_ARCHITECTURE := $(if $(filter command,$(origin ARCH)),$(ARCH))
ARCHITECTURE := $(call folder_of,$(or $(WANTED_ARCHITECTURE),$(BUILD_ARCHITECTURE)))
ifeq ($(wildcard arch/$(ARCHITECTURE)/machine.h),)
$(error cordon is not ported to '$(ARCHITECTURE)'; write ARCH=amd64 or ARCH=arm64)
endif
TRIPLE := $(ARCHITECTURE)-linux-gnu
IS_CROSS := $(filter-out $(BUILD_ARCHITECTURE),$(ARCHITECTURE))

# The compiler of the programs that the build itself runs.
BUILD_CC ?= cc

ifneq ($(IS_CROSS),)
ifeq ($(origin CC),default)
CC := $(TRIPLE)-gcc
endif
ifeq ($(origin AR),default)
AR := $(TRIPLE)-ar
endif
endif

# Debian's compilers look in their own folders before those of --sysroot.
ifdef SYSROOT
SYSROOT_LIBRARIES := $(abspath $(SYSROOT))/usr/lib/$(TRIPLE)
override CC += --sysroot=$(abspath $(SYSROOT)) -B$(SYSROOT_LIBRARIES) -L$(SYSROOT_LIBRARIES) \
	-Wl,-rpath-link,$(SYSROOT_LIBRARIES)
endif

ifeq ($(ARCHITECTURE),x86_64)
BRANCH_PROTECTION := -fcf-protection
LOADER_FLAGS := -fcf-protection=none
else
BRANCH_PROTECTION := -mbranch-protection=standard
# loader.S says why the loader leaves these registers alone.
LOADER_FLAGS := -mbranch-protection=none -mno-outline-atomics -fomit-frame-pointer \
	$(patsubst %,-ffixed-x%,9 10 11 12 13 14 15 18 28)
endif
