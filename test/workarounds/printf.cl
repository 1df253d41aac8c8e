kernel void print(int width, int value) { printf("%*d %f\n", width, value, 0.1); }
