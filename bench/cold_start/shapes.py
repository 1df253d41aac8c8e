"""OpenCL kernels of any length, in the shapes that compilers find hard."""

import random
from collections.abc import Callable

Factor = Callable[[], str]  # gives another odd constant at each call


def line(size: int, factor: Factor) -> list[str]:
    steps = ["a = (a ^ b >> 7) * {} + c;", "b = (b ^ c >> 11) * {} + a;", "c = (c ^ a >> 5) * {} + b;"]
    return [steps[i % 3].format(factor()) for i in range(size)]


def branches(size: int, factor: Factor) -> list[str]:
    return [f"if (a >> {i % 29} & 1) out[id] = b = b * {factor()} + a; a = a * {factor()} + b;" for i in range(size)]


def exits(size: int, factor: Factor) -> list[str]:
    return [
        f"a = a * {factor()} + b; b ^= a >> 7; if (a % 1024 == {i % 1024}) {{ out[id] = b + {factor()}; return; }}"
        for i in range(size)
    ]


def cases(size: int, factor: Factor) -> list[str]:
    arms = [f"case {i}: b = b * {factor()} + (c >> {i % 31}); c ^= b + {factor()}; break;" for i in range(size)]
    return [f"for (int t = 0; t < 8; ++t, a = a * 69069 + b) switch (a % {size}) {{", *arms, "}"]


def loops(size: int, factor: Factor) -> list[str]:
    return [
        f"for (uint t = 0; t < (a & 3); ++t) b = b * {factor()} + (b >> 3); a = a * {factor()} + b;"
        for _ in range(size)
    ]


def unrolled(size: int, _: Factor) -> list[str]:
    return [
        "local uint tile[64]; tile[id % 64] = a; barrier(CLK_LOCAL_MEM_FENCE);",
        "#pragma unroll",
        f"for (int t = 0; t < {size}; ++t) b = b * 3 + tile[(b + t) % 64];",
    ]


def array(size: int, _: Factor) -> list[str]:
    return [
        f"uint own[{size}]; for (int t = 0; t < {size}; ++t) own[t] = a * t;",
        f"for (int t = 0; t < 64; ++t) {{ own[b % {size}] += t; b = b * 5 + own[(b >> 3) % {size}]; }}",
    ]


def registers(size: int, _: Factor) -> list[str]:
    each = f"\n#pragma unroll\nfor (int t = 0; t < {size}; ++t)"
    return [
        f"uint own[{size}]; {each} own[t] = a * t;",
        f"for (uint u = 0; u < (a & 7); ++u) {{ {each} own[t] += own[(t + 1) % {size}] ^ u; }}",
        f"{each} b ^= own[t];",
    ]


SHAPES = {shape.__name__: shape for shape in (line, branches, exits, cases, loops, unrolled, array, registers)}


def kernel(name: str, shape: str, size: int) -> str:
    """Each work-item reads and writes its own word of the one argument. Groups have 64."""
    numbers = random.Random(name)
    body = SHAPES[shape](size, lambda: f"{numbers.randrange(3, 1 << 30) | 1}u")
    start = (
        f"kernel void {name}(global uint* out) {{ uint id = get_global_id(0), a = out[id], b = 3 * a + 1, c = a ^ 77;"
    )
    return "\n".join([start, *body, "out[id] = a ^ b ^ c; }\n"])


def suite(count: int) -> str:
    """Many short kernels, as a library's tests have."""
    shapes = list(SHAPES)
    return "".join(kernel(f"k{i}", shapes[i % len(shapes)], 4 + i // len(shapes)) for i in range(count))
