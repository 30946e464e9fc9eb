# Makes a srdlab plugin of a Verilog device. docs/hardware.md explains it.
#
#   make                           the example, as build/srd_device.so
#   make TOP=path/to/mine.sv       your own top module, as build/mine.so
#   make lint

# The file is named after its module. Other modules are found beside it in the same way. Packages
# are the files there whose names end in _pkg.sv, and are read in alphabetical order.
TOP = rtl/srd_device.sv
BUILD = build
# The folder that has srdlab/iut.h. The default is that of the installed srdlab.
SRDLAB_INCLUDE = $(dir $(shell command -v srdlab))../include
VERILATOR_FLAGS =
CFLAGS = -O2 -Wall -Wextra
CXXFLAGS = -O1

name := $(basename $(notdir $(TOP)))
folder := $(dir $(TOP))
generated := $(BUILD)/$(name)
runtime := $(shell verilator --getenv VERILATOR_ROOT)/include
verilator := verilator --top-module $(name) -y $(folder) $(VERILATOR_FLAGS) \
    $(sort $(wildcard $(folder)*_pkg.sv)) $(TOP)
shared := -fPIC -fvisibility=hidden
cxx := $(CXX) $(shared) -isystem $(runtime) -isystem $(runtime)/vltstd
objects := $(addprefix $(BUILD)/,plugin.o bus.o verilated.o verilated_vcd_c.o verilated_threads.o)

$(BUILD)/$(name).so: $(objects) $(generated)/model.o $(generated)/Vtop__ALL.a
	$(CXX) -shared -pthread -o $@ $^

$(generated)/Vtop__ALL.a: $(TOP) $(wildcard $(folder)*.sv $(folder)*.v) | $(BUILD)
	$(verilator) --cc --prefix Vtop --Mdir $(generated) --trace --trace-structs -CFLAGS '$(shared)'
	$(MAKE) -C $(generated) -f Vtop.mk OPT_FAST='$(CXXFLAGS)' VM_PARALLEL_BUILDS=0 Vtop__ALL.a

$(generated)/model.o: shim/model.cpp shim/model.h $(generated)/Vtop__ALL.a
	$(cxx) $(CXXFLAGS) -I$(generated) -DTOP_NAME='"$(name)"' -c -o $@ $<

$(BUILD)/%.o: shim/%.c shim/bus.h shim/model.h | $(BUILD)
	$(CC) -std=c17 $(shared) $(CFLAGS) -I$(SRDLAB_INCLUDE) -c -o $@ $<

$(BUILD)/%.o: $(runtime)/%.cpp | $(BUILD)
	$(cxx) $(CXXFLAGS) -c -o $@ $<

$(BUILD):
	mkdir -p $@

.PHONY: lint
lint:
	$(verilator) --lint-only -Wall
