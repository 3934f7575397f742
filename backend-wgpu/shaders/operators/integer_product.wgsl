// The product of integers, in 64 bits. A narrower result is the low bytes of that.

const ROUNDS = false;

alias SimpleState = vec2u;

fn simple_identity() -> vec2u {
    return vec2(1u, 0u);
}

fn simple_lift(element: vec2u, index: u32) -> vec2u {
    let extended = vec2((element.x ^ p.sign) - p.sign, select(0u, NOWHERE, (element.x & p.sign) != 0u));
    return select(extended, element, WIDTH == 8u);
}

fn simple_merge(a: vec2u, b: vec2u) -> vec2u {
    return mul64(a, b);
}

fn simple_finish(product: vec2u, count: u32) -> vec2u {
    return product;
}
