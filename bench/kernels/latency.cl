// As little work as can be checked.
KERNEL latency(GLOBAL int* out, int value) { out[GLOBAL_X] = value; }
