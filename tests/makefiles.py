"""Seeded Makefiles that go through GNU Make's language, and end in commands for a compiler."""

from random import Random

SOURCES = [
    "a.cu",
    "b.cu",
    "c.cpp",
    "src/d.cu",
    "src/e.cu",
    "src/f.cpp",
    "src/deep/g.cu",
    "sub/h.cu",
    "sub/i.cu",
]
FILES = [*SOURCES, "inc/x.h"]
WORDS = ["A", "B", "C", "on", "1", "x.cu", "p/y.c", "q/r/z", "A_B"]
VALUES = ["", "0", "1", "on", "ON", "A", "A B"]
LISTS, SWITCHES = ["L0", "L1", "L2", "L3"], ["USE_X", "USE_Y", "MODE"]


class Generator:
    """A list refers only to later ones, so that no variable refers to itself."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick, self.files = self.random.choice, {}
        self.has_shell = self.random.random() < 0.25

    def one_of(self, *makers):
        return self.pick(makers)()

    def chance(self, share):
        return self.random.random() < share

    def words(self):
        return " ".join(self.random.choices(WORDS, k=self.pick([1, 1, 2, 3])))

    def reference(self, level):
        name = self.pick(LISTS[level + 1 :] + SWITCHES)
        return self.pick([f"$({name})", f"$({name})", f"${{{name}}}", f"$(strip $({name}))"])

    def text(self, level, depth=0):
        if depth > 2 or self.chance(0.3):
            return self.one_of(self.words, lambda: self.reference(level))

        def inner():
            return self.text(level, depth + 1)

        pick, later = self.pick, self.pick(LISTS[level + 1 :] or SWITCHES)
        return self.one_of(
            lambda: f"{inner()} {inner()}",
            lambda: f"{pick(['', 'p_'])}{self.reference(level)}{pick(['', '_s'])}",
            lambda: f"$({later}:{pick(['.cu=.o', '%=w_%', 'A%=%', 'B=', 'p/%.c=%'])})",
            lambda: f"$(subst {pick(['A,Z', '.,_', '/, ', '$(SPACE),_', 'A,'])},{inner()})",
            lambda: f"$(patsubst {pick(['%.cu,%.o', 'A%,%K', 'A,Z', '%,v%v', 'B,'])},{inner()})",
            lambda: f"$({pick(['filter', 'filter-out'])} {pick(['A B', '%.cu A%', inner()])},{inner()})",
            lambda: f"$({pick(['sort', 'strip', 'firstword', 'lastword', 'words'])} {inner()})",
            lambda: f"$({pick(['dir', 'notdir', 'basename', 'suffix'])} {inner()})",
            lambda: (
                f"$({pick(['word 2', 'word 1', 'wordlist 2,3', 'addprefix a_', 'addsuffix _z'])},{inner()})"
            ),
            lambda: f"$(findstring {pick(['A', 'on', '.c'])},{inner()})",
            lambda: f"$({pick(['join', 'and', 'or', 'if'])} {inner()},{inner()})",
            lambda: f"$(if {inner()},{inner()},{inner()})",
            lambda: f"$(foreach v,{inner()},{pick(['$(v)_f', '$v $v', '$(if $(filter A,$v),K)'])})",
            lambda: f"$(call {pick(['pair', 'reverse', 'map,notdir'])},{inner()},{inner()})",
            lambda: f"$({pick(['origin', 'flavor'])} {later})",
            lambda: f"$(NAMED_$(firstword {self.reference(level)}))",
            lambda: f"$(shell echo {pick(['', 'A', 'A B', '1'])})" if self.has_shell else inner(),
        )

    def condition(self):
        name, value = self.pick(SWITCHES + LISTS[2:]), self.pick(VALUES)
        equal = self.pick(["ifeq", "ifneq"])
        return self.one_of(
            lambda: f"{self.pick(['ifdef', 'ifndef'])} {name}",
            lambda: f"ifdef $(POINTER){self.pick(['', ' # why'])}",
            lambda: f"{equal} ($({name}),{self.pick(['', ' '])}{value})",
            lambda: f"{equal} ({value},$(strip $({name})))",
            lambda: f"{equal} \"$({name})\" '{value}'",
            lambda: f"{equal} ({self.text(0, 2)},{self.pick(['', 'A'])})",
            lambda: f"{equal} ($(shell echo {value}),1)" if self.has_shell else f"ifdef {name}",
        )

    def assignment(self):
        level, end = self.random.randrange(4), self.pick(["", "", "", " # note", "# note"])
        modifier = self.pick(["", "", "", "", "override ", "export "])
        operator = self.pick(["=", ":=", "+=", "+=", "?=", "::="])
        source = self.pick(SOURCES[:7])
        return self.one_of(
            lambda: f"{modifier}{LISTS[level]} {operator} {self.text(level)}{end}",
            lambda: f"{LISTS[level]}{operator}{self.text(level)} \\\n\t  {self.words()}",
            lambda: f"{modifier}{self.pick(SWITCHES)} {operator} {self.pick(VALUES)}{end}",
            lambda: f"define {LISTS[level]}{self.pick(['', ' :=', ' +='])}\n{self.text(level)}\nendef",
            lambda: (
                f"$(eval {LISTS[level]} {operator} {self.text(level).replace('$', self.pick(['$', '$$']))})"
            ),
            lambda: f"$(foreach n,A B,$(eval $(call add,{LISTS[level]},$(n))))",
            lambda: f"undefine {self.pick(LISTS + SWITCHES)}",
            lambda: f"SRC {self.pick(['+=', '+=', ':=', '?='])} {source}",
            lambda: f"SRC += $(wildcard {self.pick(['*.cu', 'src/*.c*', 'src/*/*.cu', '[ab].cu', 'no.cu'])})",
            lambda: f"SRC := $(filter-out {self.pick([source, 'src/%', '%.cpp'])},$(SRC))",
            lambda: f"SRC += $(if {self.reference(1)},{source})",
            lambda: (
                f"GPU {operator.strip('+')} {self.pick(['hipcc', 'nvcc', 'ccache hipcc', '/opt/bin/nvcc'])}"
            ),
            lambda: "MORE += " + self.pick(["-D SPLIT", "-Iinc", "-I src", "-include inc/x.h", '-DQ="a b"']),
        )

    def block(self, depth=0):
        lines = []
        for _ in range(self.random.randint(1, 3) if depth else self.random.randint(4, 10)):
            if depth < 2 and self.chance(0.3):
                lines += [self.condition(), *self.block(depth + 1)]
                lines += [f"else {self.condition()}", *self.block(depth + 1)] if self.chance(0.25) else []
                lines += ["else", *self.block(depth + 1), "endif"] if self.chance(0.5) else ["endif"]
            elif depth < 2 and self.chance(0.08):
                name = f"part{len(self.files)}.mk"
                self.files[name] = ""
                self.files[name] = "\n".join(self.block(depth + 1)) + "\n"
                lines.append(f"{self.pick(['include', '-include'])} {name}")
            else:
                line = self.assignment()
                lines.append(
                    line if line.startswith(("define", "$")) else self.pick(["", "", "  ", "\t"]) + line
                )
        return lines

    def rules(self):
        compile_ = f"{self.pick(['', '@', 'mkdir -p $(@D) && '])}$(GPU) $(FLAGS) -c $< -o $@"
        link = "app: $(OBJ)\n\t$(CXX) $^ -o $@ -lm\n"
        beside = "OBJ = $(addsuffix .o,$(basename $(ALL)))\n"
        return self.pick(
            [
                "app: $(ALL)\n\t$(GPU) $(FLAGS) \\\n\t  $^ -o $@\n",
                "app: $(ALL) ; $(GPU) $(FLAGS) $< -o $@ # a.cu\n",
                "app:\n\tfor f in $(ALL); do $(GPU) $(FLAGS) -c $$f; done\n",
                "app:: a.cu\n\t$(GPU) $(FLAGS) $<\napp:: b.cu\n\t$(GPU) -DSECOND $<\n",
                f"{beside}{link}%.o: %.cu\n\t{compile_}\n",
                f"{beside}{link}%.o: %.cu\n\t$(GPU) -DLOST -c $<\n%.o: %.cu\n\t{compile_}\nsrc/%.o: src/%.cu\n\t{compile_} -DIN_$(*F)\n",
                f"{beside}{link}.SUFFIXES: .cu\n.cu.o:\n\t{compile_}\nCPPFLAGS = $(FLAGS)\n",
                f"{beside}{link}%.o: %.cu\n{self.condition()}\n\t{compile_}\nelse\n\t{compile_} -DOTHER\nendif\n",
                f"OBJ = $(ALL:%=o/%.o)\n{link}$(OBJ): o/%.o: % | o\n\t{compile_}\no:\n\tmkdir o\n",
                f"OBJ = $(addsuffix .o,$(notdir $(ALL)))\n{link}{self.pick(['VPATH = src:src/deep', 'vpath % src src/deep'])}\n%.o: %\n\t{compile_}\n",
                f"OBJ = $(ALL:%=%.o)\n{link}define one\n$(1).o: $(1)\n\t$$(GPU) $$(FLAGS) -DN_$(notdir $1) -c $$<\nendef\n$(foreach s,$(ALL),$(eval $(call one,$s)))\n",
                f"OBJ = $(ALL:%=%.o)\n{link}.SECONDEXPANSION:\n$(OBJ): $$(basename $$@)\n\t{compile_}\n",
                f"OBJ = $(ALL:%=hip/%.o)\n{link}hip/%.hip: %\n\thipify-perl $< > $@\nhip/%.o: hip/%.hip\n\t{compile_}\n",
                f"{beside}{self.condition()}\napp: $(OBJ)\nelse\napp: a.o\nendif\n\t$(CXX) $^\n%.o: %.cu\n\t{compile_}\n",
            ]
        )

    def extras(self):
        goal = self.pick(["app", "all", "%.o", "a.o", "src/%.o"])
        operator = self.pick(["+=", "+=", "=", ":=", "?="])
        # With `?=`, make 4.3 makes the global variable private.
        modifier = self.pick(["", "", "private ", "override "]) if operator != "?=" else ""
        start = self.pick(
            ["$(MAKE) -C sub", "cd sub && $(MAKE)", "$(MAKE) -C sub two", "$(MAKE) -C sub L3=GIVEN"]
        )
        return self.one_of(
            lambda: "",
            lambda: f"{goal}: {modifier}L0 {operator} {self.text(0)}\n",
            lambda: f"{goal}: L0 += T\na.o: L0 += U\nall: GPU = hipcc\n",
            lambda: f"all: inner\ninner:\n\t{start}\n",
            lambda: (
                "tool: sub/h.cu\n\tnvcc -DTOOL $<\n"
                + self.pick(["", ".DEFAULT_GOAL := tool\n", "all: tool\n"])
            ),
        )

    def build(self):
        """The files, and the variables for the command line."""
        body = "\n".join(self.block())
        self.files["Makefile"] = f"{PRELUDE}{body}\nall: app\n{self.rules()}{self.extras()}"
        self.files["sub/Makefile"] = SUB
        names = self.random.sample([*SWITCHES, "L1"], self.pick([0, 0, 1, 2]))
        return self.files, {name: self.pick(["1", "0", "A"]) for name in names}


PRELUDE = """\
SPACE := $(subst x, ,x)
POINTER = USE_Y
NAMED_A = named
GPU = nvcc
ALL = $(sort a.cu $(SRC))
FLAGS = $(addprefix -D,$(L0) $(L1:%=one_%)) $(MORE)
pair = $(2) $(1)_$(0)
map = $(foreach m,$2,$(call $1,$m))
reverse = $(if $1,$(call reverse,$(wordlist 2,99,$1)) $(firstword $1))
define add
ifneq ($(2),B)
$(1) += added_$(2)
endif
endef
"""
SUB = (
    "L3 ?= OWN\nL2 = OWN\none: h.cu\n\tnvcc $(addprefix -Dsub_,$(L2) $(L3)) $<\ntwo: i.cu\n\tnvcc -DTWO $<\n"
)
