"""Turns hipcc's optimised LLVM IR for an AMD GPU into IR for this CPU, which calls runtime.cpp.

Each place where lanes meet gets a number. The runtime always continues the lanes of a wavefront that wait at the lowest
number, so the numbers follow the order in which the hardware's structured control flow would reach them.
"""

import re
from collections import defaultdict

NAME = r'(?:[\w.$-]+|"[^"]*")'
CROSS_LANE = re.compile(
    r"call .*@ws_(ballot|icmp|ds_b?permute|ds_swizzle|\w+_dpp|read\w*lane|permlane|s_barrier|wave_barrier)"
)
LOCK_STEP = re.compile(
    r'\b(load|store) (atomic|volatile)|\bcmpxchg |atomicrmw xchg|^  fence (?!syncscope\("(work|wave))'
)
FIRST_IN_KERNEL = 1 << 24  # lanes inside a function that was not inlined go before those in its caller


def split_outside_brackets(text: str) -> list[str]:
    parts, depth = [""], 0
    for sign in text:
        depth += (sign in "([{<") - (sign in ")]}>")
        if sign == "," and not depth:
            parts.append("")
        else:
            parts[-1] += sign
    return [part.strip() for part in parts if part.strip()]


def block_order(
    successors: dict[str, list[str]], entry: str
) -> tuple[dict[str, tuple], dict[str, set[str]], dict[str, str]]:
    """A sort key for each block that keeps loops together, each loop's blocks, and the loop that each latch closes."""
    finished, seen, stack = [], {entry}, [(entry, iter(successors[entry]))]
    while stack:
        block, rest = stack[-1]
        if (following := next((each for each in rest if each not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(successors[following])))
    rank = {block: number for number, block in enumerate(reversed(finished))}
    predecessors, loops, latches = defaultdict(list), {}, {}
    for block in rank:
        for following in successors[block]:
            predecessors[following].append(block)
    for block in rank:
        for header in sorted((each for each in successors[block] if rank[each] <= rank[block]), key=rank.get):
            latches[block] = header
            body, waiting = loops.setdefault(header, {header}), [block]
            while waiting:
                if (member := waiting.pop()) not in body and rank[member] > rank[header]:
                    body.add(member)
                    waiting += predecessors[member]
    around = defaultdict(list)
    for header in sorted(loops, key=rank.get):
        for member in loops[header]:
            around[member].append(rank[header])
    return {block: (*around[block], rank[block]) for block in rank}, loops, latches


def number_meetings(body: list[str], first: int) -> tuple[list[str], int]:
    """The function's lines with each meeting numbered, and how many there are."""
    successors, ends, meetings, block = defaultdict(list), {}, [], "<entry>"
    for number, line in enumerate(body):
        if label := re.match(f"({NAME}):", line):
            block = label[1]
        successors[block] += re.findall(f"label %({NAME})", line)
        if line.startswith(("  br ", "  switch ")):
            ends[block] = number
        if CROSS_LANE.search(line) or LOCK_STEP.search(line):
            meetings.append((block, number))
    keys, loops, latches = block_order(successors, "<entry>")
    blocks = {block for block, _ in meetings}
    places = [(keys[block], number) for block, number in meetings if block in keys]
    places += [
        ((*keys[header][:-1], len(keys)), ends[latch])
        for latch, header in latches.items()
        if loops[header] & blocks
    ]
    ordinals: dict[tuple, int] = {}
    for key, number in sorted(places):
        is_latch = key[-1] == len(keys)
        ordinal = ordinals.setdefault((key, 0 if is_latch else number), first + len(ordinals))
        wait = "" if CROSS_LANE.search(body[number]) else "  call void @ws_meet()\n"
        body[number] = f"  store volatile i32 {ordinal}, ptr @ws_site\n{wait}{body[number]}"
    return body, len(ordinals)


def trampoline(number: int, name: str, parameters: str) -> str:
    lines, passed = [], []
    for index, parameter in enumerate(split_outside_brackets(parameters)):
        lines.append(
            f"%slot{index} = getelementptr ptr, ptr %all, i32 {index}\n  %at{index} = load ptr, ptr %slot{index}"
        )
        kind = re.match(r"<.*>|\[.*\]|\{.*\}|%\"[^\"]*\"|\S+", parameter)[0]
        if "byref(" in parameter:
            passed.append(f"ptr %at{index}")
        else:
            lines.append(f"%value{index} = load {kind}, ptr %at{index}, align 1")
            passed.append(f"{kind} {''.join(re.findall('signext |zeroext ', parameter))}%value{index}")
    return "\n  ".join(
        [
            f"define internal void @ws.call.{number}(ptr %all) {{",
            *lines,
            f"call void @{name}({', '.join(passed)})",
            "ret void\n}",
        ]
    )


def retarget(code: str, table: str, known: set[str]) -> str:
    lanes = 64 if "+wavefrontsize64" in code else 32
    most_threads = dict(re.findall(r'attributes (#\d+) = .*"amdgpu-flat-work-group-size"="\d+,(\d+)"', code))
    dynamic = re.findall(rf"^@({NAME}) = external .*addrspace\(3\).*$", code, re.M)
    variables = re.findall(rf"^@({NAME}) = (?!external|appending).*externally_initialized", code, re.M)
    for pattern, replacement in (
        (
            r"^(target (triple|datalayout)|\$\S+ = comdat|@llvm\.(compiler\.)?used|!llvm\.module\.flags).*\n",
            "",
        ),
        (r"^@\S+ = external .*addrspace\(3\).*\n", ""),
        *((rf"@{re.escape(name)}(?![\w.$])", "@ws_dynamic_lds") for name in dynamic),
        (r",? addrspace\(\d+\)|,? comdat(\([^)]*\))?|, !(noalias\.addrspace|amdgpu\.[\w.]+|mmra) !\d+", ""),
        (r"\baddrspacecast\b", "bitcast"),
        (
            r"= (fpto[su]i) ((?:half|float|double) \S+) to i32",
            r"= call i32 @llvm.\1.sat(\2)",
        ),  # as the hardware converts
        ("externally_initialized constant", "externally_initialized global"),
        (r'"target-(cpu|features)"="[^"]*"|\b(protected|hidden) ', ""),
        (
            rf"^(define |@{NAME} = )(?!external|private|internal)(?:(?:weak|linkonce)(?:_odr)? )?(?:dso_local )?",
            r"\1internal ",
        ),
        (
            r"@llvm\.(?:amdgcn\.([\w.]+)|(trap|readsteadycounter))\b",
            lambda m: "@ws_" + (m[1] or m[2]).replace(".", "_"),
        ),
        (r"^(.*@ws_\w+\(.*\)) #\d+", r"\1"),
        (r"^(declare .*@ws_.*)$", lambda m: re.sub(r" (immarg|local_unnamed_addr)", "", m[1])),
        (r'^  (tail )?call void asm sideeffect "(s_waitcnt[^"]*|s_nop[^"]*|;[^"]*|)".*\n', ""),
    ):
        code = re.sub(pattern, replacement, code, flags=re.M)

    kernels, counts = [], {"helpers": 0}

    def numbered(function: re.Match) -> str:
        head, is_kernel = function[1], "amdgpu_kernel" in function[1]
        body, meetings = number_meetings(
            function[2].split("\n"), FIRST_IN_KERNEL if is_kernel else 1 + counts["helpers"]
        )
        if is_kernel:
            name, parameters, group = re.search(rf"@({NAME})\((.*)\)[^#]*(#\d+)", head).groups()
            kernels.append((name, parameters, meetings, most_threads.get(group, 1024)))
        else:
            counts["helpers"] += meetings
        return head.replace("amdgpu_kernel ", "") + "\n" + "\n".join(body) + "\n}"

    def stub(declaration: re.Match) -> str:
        if declaration[2] in known:
            return declaration[0]
        text = f'@{declaration[2]}.name = private constant [{len(declaration[2]) + 1} x i8] c"{declaration[2]}\\00"'
        return f"{text}\ndefine internal {declaration[1]} {{\n  call void @ws_unsupported(ptr @{declaration[2]}.name)\n  unreachable\n}}"

    code = re.sub(r"^(define .*\{)\n((?s:.*?))\n\}", numbered, code, flags=re.M)
    code = re.sub(r' syncscope\("[^"]*"\)', "", re.sub(r"^  fence .*\n", "", code, flags=re.M))
    code = re.sub(r"^declare (.*@(ws_\w+)\(.*)$", stub, code, flags=re.M)

    rows = [
        (name, f"@ws.call.{n}", int(meets + counts["helpers"] > 0), most)
        for n, (name, _, meets, most) in enumerate(kernels)
    ]
    rows += [(name, f"@{name}", 0, 0) for name in variables]
    extra = [trampoline(number, name, parameters) for number, (name, parameters, *_) in enumerate(kernels)]
    entries, row = [], "{ ptr, ptr, i32, i32, i32 }"
    for number, (name, address, meets, most) in enumerate(rows):
        text = name.strip('"')
        extra.append(f'@ws.name.{number} = private constant [{len(text) + 1} x i8] c"{text}\\00"')
        entries.append(
            f"{row} {{ ptr @ws.name.{number}, ptr {address}, i32 {meets}, i32 {most}, i32 {lanes} }}"
        )
    entries.append(f"{row} zeroinitializer")
    extra.append(f"@{table} = constant [{len(entries)} x {row}] [{', '.join(entries)}]")
    extra.append("@ws_site = external global i32\n@ws_dynamic_lds = external global [0 x i8], align 64")
    return "\n".join([code, *extra, "declare void @ws_meet()\ndeclare void @ws_unsupported(ptr)\n"])
