// Each invocation samples at its own place: inside the picture, and past its edge.
const vec2 PLACES[2] = vec2[](vec2 (0.375, 0.25), vec2 (1.75, 0.25));
