// take_along_axis: the element itself.

fn gathered(element: vec2u, place: Place) -> vec2u {
    return normalized(vec4(element, 0u, 0u)).xy;
}
