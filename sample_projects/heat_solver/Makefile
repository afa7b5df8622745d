NVCC ?= nvcc
ARCH ?= sm_80
NVCCFLAGS ?= -O2 -std=c++17

OBJECTS := src/main.o src/plate.o src/stencil.o

heat_solver: $(OBJECTS)
	$(NVCC) -arch=$(ARCH) -o $@ $^

%.o: %.cu $(wildcard include/*)
	$(NVCC) -arch=$(ARCH) $(NVCCFLAGS) -Iinclude -c -o $@ $<

.PHONY: clean
clean:
	$(RM) heat_solver $(OBJECTS)
