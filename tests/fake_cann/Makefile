# Builds the stand-in into $(OUT). `run` calls this, and says where TORCH, TORCH_NPU and
# Python's PREFIX are. conda keeps torch's headers under that, and torch_npu has moved ACL's.

CXXFLAGS := -std=c++20 -O1 -fPIC -Wall -Wextra -MMD -MP \
	-isystem $(TORCH_NPU)/include -isystem $(TORCH_NPU)/include/third_party/acl/inc \
	-isystem $(TORCH)/include -idirafter $(PREFIX)/include
LINK = $(CXX) -shared -Wl,-soname,$(@F) -Wl,--no-as-needed -o $@ $^

objects = $(patsubst %.cpp,$(OUT)/objects/%.o,$(wildcard $(1)))
EMPTY := $(foreach name,hccl ge_runner graph acl_tdt_channel acl_op_compiler,$(OUT)/lib/lib$(name).so)
DIV_V3 := $(OUT)/div_v3/op_api/lib/libcust_opapi.so
IMPORTERS := $(wildcard $(TORCH_NPU)/_C*.so $(TORCH_NPU)/lib/*.so)

.DELETE_ON_ERROR:
all: $(EMPTY) $(DIV_V3) $(OUT)/lib/libhost_operators.so

$(OUT)/objects/%.o: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

# GCC sees overflows that are not there when it inlines torch 2.7's IValue.
$(OUT)/objects/host_operators.o: CXXFLAGS += -O0

# torch_npu loads only if every symbol that it imports exists. Those in accepted.txt succeed
# without doing anything; the rest report "feature not supported" unless runtime/ defines them.
$(OUT)/objects/stubs.o: runtime/accepted.txt $(IMPORTERS) Makefile
	@mkdir -p $(@D)
	{ sed 's/.*/int &(void) { return 0; }/' $<; \
	  nm -D --undefined-only $(IMPORTERS) | awk '$$2 ~ /^(acl|rt[A-Z]|Msprof)/ { print $$2 }' \
	    | sort -u | grep -vxFf $< \
	    | sed 's/.*/__attribute__((weak)) int &(void) { return 207000; }/'; \
	} | $(CC) -fPIC -x c -c - -o $@

$(OUT)/lib/libascendcl.so: $(call objects,runtime/*.cpp) $(OUT)/objects/stubs.o
	@mkdir -p $(@D)
	$(LINK)

$(OUT)/lib/libopapi.so: $(call objects,opapi/*.cpp) $(OUT)/lib/libascendcl.so
	$(LINK)

$(DIV_V3): $(call objects,div_v3.cpp) $(OUT)/lib/libopapi.so
	@mkdir -p $(@D)
	$(LINK)

# aclInit opens this, when PyTorch's and torch_npu's libraries are already loaded.
$(OUT)/lib/libhost_operators.so: $(call objects,host_operators.cpp) $(OUT)/lib/libascendcl.so
	$(LINK) -L$(TORCH)/lib -L$(TORCH_NPU)/lib -L$(PREFIX)/lib -lc10 -ltorch_cpu -ltorch_npu

# torch_npu opens these by name, and finds what it needs of them in libascendcl.so.
$(EMPTY): $(OUT)/lib/libascendcl.so
	$(LINK)

-include $(wildcard $(OUT)/objects/*.d $(OUT)/objects/*/*.d)
