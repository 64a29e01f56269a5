"""What each PTX instruction does, in C. A register is an unsigned integer of its width, whatever it holds.

An instruction is known only with the modifiers that are listed for it. Approximate ones are done exactly, and keep
their subnormal numbers. device.h has the functions that the C calls.
"""

import re
from collections.abc import Callable

C_TYPES = {f"{kind}{bits}": f"{'' if kind == 's' else 'u'}int{bits}_t" for kind in "sub" for bits in (8, 16, 32, 64)}
C_TYPES |= {"f32": "float", "f64": "double", "pred": "uint8_t"}


class UnknownError(Exception):
    pass


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name.replace("%", "R_"))


def items(listed: str) -> list[str]:
    return [item.strip() for item in listed.strip("{}").split(",")]


def width(kind: str) -> int:
    return 8 if kind == "pred" else int(kind[1:])


def raw(operand: str, symbols: dict[str, str]) -> str:
    """An operand's bits."""
    if re.fullmatch(r"0[fd][0-9A-F]+", operand, re.I):
        return f"0x{operand[2:]}ULL"
    if re.match(r"-?\d", operand):
        return f"(uint64_t){operand.rstrip('U')}ULL"
    if special := re.fullmatch(r"%(n?tid|n?ctaid)\.([xyz])", operand):
        return f"place->{special[1]}[{'xyz'.index(special[2])}]"
    if operand == "%laneid":
        return "place->lane"
    if operand.startswith("!"):
        return "!" + raw(operand[1:], symbols)
    if not re.fullmatch(r"%(?:(?:p|rs|r|rd|f|fd)\d+|SPL?|te?mp)|[\w$]+", operand):
        raise UnknownError
    return symbols.get(operand, identifier(operand))


def put(register: str, kind: str, value: str) -> str:
    if register == "_":
        return ""
    return f"{identifier(register)} = " + (
        f"bits_of_{kind}({value});" if kind[0] == "f" else f"({C_TYPES[kind]})({value});"
    )


class Instruction:
    """Such as `mul.wide.s32 %rd1, %r2, 4`. Operand 0 is the result."""

    def __init__(self, opcode: str, operands: str, symbols: dict[str, str]) -> None:
        self.name, *parts = opcode.split(".")
        self.kinds = [part for part in parts if part in C_TYPES]
        self.kind = self.kinds[-1] if self.kinds else "b32"
        self.is_real = self.kind[0] == "f"
        self.modifiers = [part for part in parts if part not in C_TYPES]
        self.operands = [operand.strip() for operand in re.findall(r"\s*(\{[^}]*\}|[^,]+)", operands)]
        self.symbols = symbols

    def translate(self) -> str:
        for names, kinds, modifiers, meaning in MEANINGS:
            if self.name in names and self.kind[0] in kinds and modifiers.issuperset(self.modifiers):
                return meaning(self)
        raise UnknownError

    def read(self, operand: str, kind: str) -> str:
        bits = raw(operand, self.symbols)
        return f"as_{kind}({bits})" if kind[0] == "f" else f"(({C_TYPES[kind]}){bits})"

    def get(self, number: int, kind: str = "") -> str:
        return self.read(self.operands[number], kind or self.kind)

    def sources(self) -> list[str]:
        return [self.get(number) for number in range(1, len(self.operands))]

    def gives(self, value: str, kind: str = "") -> str:
        return put(self.operands[0], kind or self.kind, value)

    def choose(self, choices: dict[str, str], otherwise: str | None = None) -> str:
        """By the first of its modifiers that is among them."""
        found = next((choices[modifier] for modifier in self.modifiers if modifier in choices), otherwise)
        if found is None:
            raise UnknownError
        return found

    def address(self, number: int, size: int) -> str:
        base, _, offset = self.operands[number].strip("[]").partition("+")
        place = f"({raw(base, self.symbols)} + ({offset or 0}))"
        if "param" in self.modifiers:
            return f"(void*){place}"
        narrow = "(uint32_t)" if "shared" in self.modifiers else ""
        return f"reach({narrow}{place}, {size}, {int('global' in self.modifiers)})"


Meaning = Callable[[Instruction], str]
MEANINGS: list[tuple[list[str], str, set[str], Meaning]] = []
INTEGERS, REALS, ANY = "subp", "f", "subpf"
SPACES = "global shared local const param"


def means(names: str, kinds: str = ANY, modifiers: str = "") -> Callable[[Meaning], Meaning]:
    """The first meaning that fits an instruction is taken."""

    def enrol(meaning: Meaning) -> Meaning:
        MEANINGS.append((names.split(), kinds, set(modifiers.split()), meaning))
        return meaning

    return enrol


# Control and warps


@means("bra ret exit", modifiers="uni")
def jump(op: Instruction) -> str:
    return f"goto {identifier(op.operands[0])};" if op.name == "bra" else "return;"


@means("trap")
def trap(op: Instruction) -> str:
    return 'fault("a trap", 0);'


@means("bar", modifiers="warp sync")
def barrier(op: Instruction) -> str:
    """Each of Kokkos's team kernels has a barrier for the whole block, on a path that ours never take."""
    if "warp" in op.modifiers:
        return f"meet({op.get(0)});"
    return 'fault("a barrier for a whole block, which is not emulated", 0);'


@means("membar fence", modifiers="cta gl gpu sys sc acq_rel")
def fence(op: Instruction) -> str:
    return ";"


@means("shfl", modifiers="sync bfly idx up down")
def shuffle(op: Instruction) -> str:
    result, _, found = op.operands[0].partition("|")
    value, step, limits, mask = op.sources()
    mode = op.choose({"bfly": "'x'", "idx": "'i'", "up": "'u'", "down": "'d'"})
    return (
        f"{{const int from = source_lane({mode}, {step}, {limits}); {put(found or '_', 'pred', 'from >= 0')}"
        f"{put(result, 'b32', f'offer({value}, {mask})[from >= 0 ? from : place->lane]')}}}"
    )


@means("vote", modifiers="sync ballot all any")
def vote(op: Instruction) -> str:
    test = op.choose({"ballot": "", "all": " == ~0U", "any": " != 0"})
    return op.gives(f"ballot({op.get(1, 'pred')}, {op.get(2, 'b32')}){test}")


# Memory and moves


@means("ld st", modifiers=f"{SPACES} nc volatile v2 v4")
def load_or_store(op: Instruction) -> str:
    loads = op.name == "ld"
    values, kind = items(op.operands[0 if loads else 1]), op.kind.replace("f", "b")
    moves = (put(v, kind, f"m[{i}]") if loads else f"m[{i}] = {op.read(v, kind)};" for i, v in enumerate(values))
    return f"{{{C_TYPES[kind]}* m = {op.address(int(loads), len(values) * width(kind) // 8)}; {''.join(moves)}}}"


@means("atom red", modifiers=f"{SPACES} relaxed gpu add min max and or xor exch cas")
def atomic(op: Instruction) -> str:
    """Only one thread runs at a time."""
    place = int(op.name == "atom")
    forms = {"add": "old + {0}", "and": "old & {0}", "or": "old | {0}", "xor": "old ^ {0}", "exch": "{0}"}
    forms |= {"min": "{0} < old ? {0} : old", "max": "{0} > old ? {0} : old", "cas": "old == {0} ? {1} : old"}
    new = op.choose(forms).format(*(op.get(number) for number in range(place + 1, len(op.operands))))
    start = f"{C_TYPES[op.kind]} *m = {op.address(place, width(op.kind) // 8)}, old = *m;"
    return f"{{{start} *m = {new}; {op.gives('old') if place else ''}}}"


@means("mov cvta", modifiers=f"{SPACES} to")
def move(op: Instruction) -> str:
    """All spaces share one range of addresses."""
    result, source = op.operands
    parts = items(result if result[0] == "{" else source)
    bits = width(op.kind) // len(parts)
    if result[0] == "{":
        return "".join(put(part, f"b{bits}", f"{op.get(1)} >> {i * bits}") for i, part in enumerate(parts))
    if source[0] == "{":
        return op.gives(
            " | ".join(f"(uint64_t){op.read(part, f'b{bits}')} << {i * bits}" for i, part in enumerate(parts))
        )
    return f"{identifier(result)} = {raw(source, op.symbols)}{' != 0' if op.kind == 'pred' else ''};"


@means("selp")
def select(op: Instruction) -> str:
    return op.gives(f"{op.get(3, 'pred')} ? {op.get(1)} : {op.get(2)}")


# Comparisons and conversions

ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
COMPARISONS = {
    name: f"{{0}} {sign} {{1}}" for name, sign in (ORDERS | {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}).items()
}
COMPARISONS |= {f"{name}u": f"isunordered({{0}}, {{1}}) || {COMPARISONS[name]}" for name in ORDERS}
COMPARISONS |= {"ne": "{0} < {1} || {0} > {1}", "nan": "isunordered({0}, {1})", "num": "!isunordered({0}, {1})"}


@means("setp", modifiers=" ".join([*COMPARISONS, "ftz"]))
def compare(op: Instruction) -> str:
    if "|" in op.operands[0]:
        raise UnknownError
    return op.gives(op.choose(COMPARISONS).format(*op.sources()), "pred")


@means("cvt", modifiers="rn rni rzi rmi rpi ftz sat")
def convert(op: Instruction) -> str:
    target = op.kinds[0]
    value = op.choose({"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}, "") + f"({op.get(1)})"
    if op.is_real and target[0] != "f":
        value = f"saturate_{target[0]}({value}, {width(target)})"
    elif "sat" in op.modifiers:
        if target[0] != "f":
            raise UnknownError
        value = f"fmin(fmax({value}, 0), 1)"
    return op.gives(value, target)


# Real numbers. A # stands for the f of C's functions on floats.

ON_REALS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "fma": "fma#({}, {}, {})",
    "neg": "-{}",
    "abs": "fabs#({})",
    "min": "fmin#({}, {})",
    "max": "fmax#({}, {})",
    "copysign": "copysign#({1}, {0})",
    "rcp": "1 / {}",
    "sqrt": "sqrt#({})",
    "rsqrt": "1 / sqrt#({})",
    "ex2": "exp2#({})",
    "lg2": "log2#({})",
}


@means(" ".join(ON_REALS), REALS, "rn approx full ftz")
def on_reals(op: Instruction) -> str:
    return op.gives(ON_REALS[op.name].replace("#", "f" if op.kind == "f32" else "").format(*op.sources()))


@means("add sub mul fma", REALS, "rz rm rp ftz")
def rounded_one_way(op: Instruction) -> str:
    if op.kind != "f32":
        raise UnknownError
    precise = ON_REALS[op.name].replace("#", "").format(*(f"(double){source}" for source in op.sources()))
    mode = op.choose({"rz": "z", "rm": "m", "rp": "p"})
    return op.gives(f"round_towards({precise}, '{mode}')")


# Integers. A # stands for their width.

ON_INTEGERS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "div": "{1} ? {0} / {1} : -1",
    "rem": "{1} ? {0} % {1} : -1",
    "neg": "-{}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "not": "~{}",
    "popc": "__builtin_popcountll({})",
    "clz": "{0} ? __builtin_clzll({0}) + # - 64 : #",
    "brev": "reverse_bits({}) >> (64 - #)",
    "bfi": "insert_bits({}, {}, {}, {})",
    "prmt": "permute_bytes({}, {}, {})",
}


@means("not", "p")
def negate(op: Instruction) -> str:
    return op.gives("!" + op.get(1))


@means(" ".join(ON_INTEGERS), INTEGERS)
def on_integers(op: Instruction) -> str:
    return op.gives(ON_INTEGERS[op.name].replace("#", str(width(op.kind))).format(*op.sources()))


@means("add addc sub subc", INTEGERS, "cc")
def with_carry(op: Instruction) -> str:
    bits, sign = width(op.kind), "+" if op.name.startswith("add") else "-"
    terms = [op.get(1, f"b{bits}"), op.get(2, f"b{bits}"), "carry" if op.name.endswith("c") else "0"]
    carries = f"carry = whole >> {bits} & 1;" if "cc" in op.modifiers else ""
    return f"{{const __int128 whole = (__int128){sign.join(terms)}; {op.gives('whole')}{carries}}}"


@means("mul mad", INTEGERS, "lo hi wide")
def multiply(op: Instruction) -> str:
    bits, high = width(op.kind), "hi" in op.modifiers
    target = f"{op.kind[0]}{2 * bits}" if "wide" in op.modifiers else op.kind
    wide = ("unsigned " if op.kind[0] == "u" else "") + ("__int128" if high and bits == 64 else "long")
    product = f"(({wide}){op.get(1)} * {op.get(2)} >> {bits if high else 0})"
    return op.gives(product + (f" + {op.get(3, target)}" if op.name == "mad" else ""), target)


@means("shl shr", INTEGERS)
def shift(op: Instruction) -> str:
    value, by, bits = op.get(1), op.get(2, "u32"), width(op.kind)
    beyond = f"{value} >> {bits - 1}" if op.kind[0] == "s" else "0"
    return op.gives(f"{by} < {bits} ? {value} {'<<' if op.name == 'shl' else '>>'} {by} : {beyond}")


@means("shf", INTEGERS, "l r wrap")
def funnel_shift(op: Instruction) -> str:
    low, high, by = op.sources()
    return op.gives(
        op.choose({"l": "{} << {} >> 32", "r": "{} >> {}"}).format(f"((uint64_t){high} << 32 | {low})", f"({by} & 31)")
    )


@means("bfind", "u", "shiftamt")
def find_highest_bit(op: Instruction) -> str:
    place = f"63 - __builtin_clzll({op.get(1)})"
    found = f"{width(op.kind) - 1} - ({place})" if op.modifiers else place
    return op.gives(f"{op.get(1)} ? {found} : -1", "u32")


@means("bfe", "su")
def extract_bits(op: Instruction) -> str:
    value, first, count = op.get(1), op.get(2, "u8"), op.get(3, "u8")
    wide = C_TYPES[op.kind[0] + "64"]
    return op.gives(f"{count} ? ({wide})((uint64_t)({value} >> {first}) << (64 - {count})) >> (64 - {count}) : 0")
