extern global int outside[2] __attribute__((visibility("default")));

kernel void twice() { outside[1] = 2 * outside[0]; }
