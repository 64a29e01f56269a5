#!/usr/bin/env python3
"""Turns the PTX that nvcc has left in an object file or an archive into C, in which a kernel is one thread's work."""

import argparse
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from instructions import C_TYPES, Instruction, UnknownError, identifier, items, raw

FATBIN = re.compile(re.escape(bytes.fromhex("50ed55ba01001000")))
PTX_KIND, ZSTD_FLAG = 1, 0x8000
TOKEN = re.compile(
    r"\s*(?:(?P<head>(?:\.\w+\s+)*\.(?:entry|func)\b[^{;]*[{;])|(?P<brace>[{}])|(?P<label>[$\w]+):|(?P<line>[^;]*);)"
)
VARIABLE = re.compile(
    r"(?:\.\w+ )*?\.(const|global|shared|local|param) (?:\.align \d+ )?\.(\w+) ([\w$]+)(?:\[(\d*)\])?(?: = (.*))?$"
)


def find_modules(binary: bytes) -> Iterator[str]:
    """A fat binary is a header and a run of entries, each of which holds either machine code or PTX."""
    for header in FATBIN.finditer(binary):
        place = header.end() + 8
        end = place + struct.unpack_from("<Q", binary, header.end())[0]
        while place < end:
            kind, header_bytes, size, packed_size, flags = struct.unpack_from("<H2xIQI20xQ", binary, place)
            body = binary[place + header_bytes : place + header_bytes + size]
            place += header_bytes + size
            if kind == PTX_KIND:
                text = subprocess.check_output(["zstd", "-d"], input=body[:packed_size]) if flags & ZSTD_FLAG else body
                yield text.rstrip(b"\0").decode()


class Module:
    """One source file's PTX. Its names get a prefix in C, as an archive's modules share a file."""

    def __init__(self, ptx: str, prefix: str) -> None:
        self.prefix = prefix
        self.symbols: dict[str, str] = {}
        self.function = ""
        self.shared_bytes = 0
        self.code: list[str] = []
        self.enrolments = [f"set_architecture({target});" for target in re.findall(r"^\.target sm_(\d+)", ptx, re.M)]
        for token in TOKEN.finditer(re.sub(r"//.*|^\.(version|target|address_size).*", "", ptx, flags=re.M)):
            try:
                self.code.append(self.translate(token))
            except UnknownError:
                raise UnknownError(f"`{' '.join(token[0].split())}`, in {self.function}") from None
        self.code += [f"__attribute__((constructor)) static void {prefix}enrol(void) {{", *self.enrolments, "}"]

    def translate(self, token: re.Match[str]) -> str:
        if token["head"]:
            return self.head(token["head"])
        if token["brace"]:
            return token["brace"]
        if token["label"]:
            return identifier(token["label"]) + ":;"
        line = " ".join(token["line"].split())
        if not line or line.startswith(".pragma"):
            return ""
        if line.startswith(".reg"):
            return self.registers(line)
        if variable := VARIABLE.match(line):
            return self.variable(*variable.groups())
        guard, opcode, operands = re.findall(r"(?:@(\S+) )?(\S+) ?(.*)", line)[0]
        if opcode in ("call", "call.uni"):
            code = self.call(operands)
        else:
            code = Instruction(opcode, operands, self.symbols).translate()
        return f"if ({raw(guard, self.symbols)}) {{{code}}}" if guard else code

    def head(self, text: str) -> str:
        """Each parameter, and a result, is passed as its address."""
        self.function = re.findall(r"\.(?:entry|func)\s*(?:\([^)]*\))?\s*([\w$]+)", text)[0]
        parameters = re.findall(r"\.param[^,)]*?([\w$]+)(?:\[(\d+)\])?\s*[,)]", text)
        if ".extern" in text or (".entry" in text and len(parameters) > 1):  # Kokkos gives a kernel one at most
            raise UnknownError
        name = self.prefix + identifier(self.function)
        for parameter, _ in parameters:
            self.symbols.pop(parameter, None)
        if ".entry" in text:
            size = int(parameters[0][1] or 8) if parameters else 0
            self.enrolments.append(f'add_kernel("{self.function}", {name}, {size});')
        listed = ", ".join("uint64_t " + identifier(parameter) for parameter, _ in parameters)
        return f"static void {name}({listed})" + (";" if text.endswith(";") else " { uint8_t carry = 0;")

    def registers(self, line: str) -> str:
        _, kind, listed = line.replace(".reg.", ".reg .").split(None, 2)
        if kind[1:] not in C_TYPES:
            raise UnknownError
        names: list[str] = []
        for name in items(listed):
            run = re.fullmatch(r"(.*)<(\d+)>", name)
            names += [f"{run[1]}{i}" for i in range(int(run[2]))] if run else [name]
        return f"{C_TYPES[kind[1:].replace('f', 'b')]} {', '.join(map(identifier, names))};"

    def variable(self, space: str, kind: str, name: str, count: str | None, values: str | None) -> str:
        if kind not in C_TYPES:
            raise UnknownError
        if space == "shared" and count == "":
            self.symbols[name] = "DYNAMIC_SHARED"
            return ""
        if space == "shared":
            self.symbols[name] = f"(STATIC_SHARED + {self.shared_bytes})"
            self.shared_bytes += (int(count or 1) * int(kind[1:]) // 8 + 15) // 16 * 16
            return f'_Static_assert({self.shared_bytes} <= STATIC_SHARED_BYTES, "too much static shared memory");'
        own = self.prefix + identifier(name)
        self.symbols[name] = f"(uint64_t){own}"
        if space == "global" and not values:
            self.enrolments.append(f'add_variable("{name}", {own});')
        storage = 'static __attribute__((section("ptxdata"))) ' if space in ("const", "global") else ""
        start = f" = {{{', '.join(raw(value, self.symbols) for value in items(values))}}}" if values else ""
        return f"{storage}_Alignas(16) {C_TYPES[kind.replace('f', 'b')]} {own}[{count or 1}]{start};"

    def call(self, operands: str) -> str:
        direct = re.fullmatch(r"(?:\((.*?)\), ?)?([\w$]+)(?:, ?\((.*)\))?", operands)
        if not direct:
            raise UnknownError
        result, name, listed = direct.groups("")
        arguments = [raw(argument, self.symbols) for argument in [result, *items(listed)] if argument]
        return f"{self.prefix}{identifier(name)}({', '.join(arguments)});"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an object file, an archive, or a file that ends in .ptx")
    parser.add_argument("target", type=Path)
    options = parser.parse_args()
    source, target = options.source, options.target
    code = ['#include "device.h"']
    try:
        for number, ptx in enumerate(
            [source.read_text()] if source.suffix == ".ptx" else find_modules(source.read_bytes())
        ):
            code += Module(ptx, f"m{number}_").code
    except UnknownError as error:
        sys.exit(f"{source}: the emulator does not know the PTX {error}. Add it to tests/emulator/instructions.py")
    text = "\n".join(code) + "\n"
    if not target.exists() or target.read_text() != text:  # most changes to a source leave its kernels as they are
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)


if __name__ == "__main__":
    main()
