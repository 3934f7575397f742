// The elementwise operations. `p.code` picks one; division has a pipeline of its own (`DIVIDES`), so that the
// others don't pay for its registers. WGSL's own answers for a zero divisor and a long shift are not ours.

const ADD = 0u;
const SUB = 1u;
const MUL = 2u;
const AND = 3u;
const OR = 4u;
const XOR = 5u;
const SHL = 6u;
const SHR = 7u;
const FLOOR_DIVIDE = 8u;
const REMAINDER = 9u;

// Four elements of up to 32 bits, zero-extended. Bits above the element's width are left over in the result.
fn apply32(a: vec4u, b: vec4u) -> vec4u {
    let a_sign = select(vec4(0u), vec4(FULL), (a & vec4(p.sign)) != vec4(0u));
    if DIVIDES {
        let b_sign = select(vec4(0u), vec4(FULL), (b & vec4(p.sign)) != vec4(0u));
        let dividend = ((a ^ a_sign) - a_sign) & vec4(FULL);
        let divisor = ((b ^ b_sign) - b_sign) & vec4(FULL);
        let quotient = dividend / divisor;
        let rest = dividend - quotient * divisor;
        // Where the signs differ, an inexact quotient is one further from zero.
        let differ = a_sign ^ b_sign;
        let further = (differ & rest) != vec4(0u);
        var result = ((quotient + vec4u(further)) ^ differ) - differ;
        if p.code == REMAINDER {
            result = (select(rest, divisor - rest, further) ^ b_sign) - b_sign;
        }
        return select(result, vec4(0u), b == vec4(0u));
    }
    switch p.code {
        case ADD: { return a + b; }
        case SUB: { return a - b; }
        case MUL: { return a * b; }
        case AND: { return a & b; }
        case OR: { return a | b; }
        case XOR: { return a ^ b; }
        case SHL: { return select(vec4(0u), a << (b % 32u), b < vec4(BITS)); }
        default: { return select(vec4(0u), (a ^ a_sign) >> (b % 32u), b < vec4(BITS)) ^ a_sign; }
    }
}

fn negated_if(sign: vec2u, a: vec2u) -> vec2u {
    return sub64(a ^ sign, sign);
}

fn apply64(a: vec2u, b: vec2u) -> vec2u {
    let a_sign = vec2(spread(a.y & p.sign));
    if DIVIDES {
        if (b.x | b.y) == 0u {
            return vec2(0u);
        }
        let b_sign = vec2(spread(b.y & p.sign));
        let divisor = negated_if(b_sign, b);
        let both = divide64(negated_if(a_sign, a), divisor);
        let differ = a_sign ^ b_sign;
        let further = (differ.x & (both.z | both.w)) != 0u;
        if p.code == REMAINDER {
            return negated_if(b_sign, select(both.zw, sub64(divisor, both.zw), further));
        }
        return negated_if(differ, add64(both.xy, vec2(u32(further), 0u)));
    }
    let in_range = b.y == 0u && b.x < 64u;
    switch p.code {
        case ADD: { return add64(a, b); }
        case SUB: { return sub64(a, b); }
        case MUL: { return mul64(a, b); }
        case AND: { return a & b; }
        case OR: { return a | b; }
        case XOR: { return a ^ b; }
        case SHL: { return select(vec2(0u), shl64(a, b.x), in_range); }
        default: { return select(vec2(0u), shr64(a ^ a_sign, b.x), in_range) ^ a_sign; }
    }
}

fn apply(a: vec4u, b: vec4u) -> vec4u {
    if WIDTH == 8u {
        return vec4(apply64(a.xy, b.xy), apply64(a.zw, b.zw));
    }
    var result = vec4(0u);
    for (var i = 0u; i < PER_WORD; i++) {
        let shift = vec4(i * BITS);
        result |= (apply32((a >> shift) & vec4(FULL), (b >> shift) & vec4(FULL)) & vec4(FULL)) << shift;
    }
    return result;
}
