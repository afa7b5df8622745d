NVCC ?= nvcc
ARCH ?= sm_80
NVCCFLAGS ?= -O3 -std=c++17 --use_fast_math

OBJECTS := src/main.o src/quantize.o src/shortlist.o src/rescore.o

warp_kernels: $(OBJECTS)
	$(NVCC) -arch=$(ARCH) -o $@ $^

%.o: %.cu $(wildcard src/*.h src/*.cuh)
	$(NVCC) -arch=$(ARCH) $(NVCCFLAGS) -c -o $@ $<

.PHONY: clean
clean:
	$(RM) warp_kernels $(OBJECTS)
