// Transcendental functions: the prices of European options.
DEVICE float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * expf(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

KERNEL black_scholes(GLOBAL float* call, GLOBAL float* put, GLOBAL const float* price,
                     GLOBAL const float* strike, GLOBAL const float* years, float rate, float volatility,
                     int n) {
  int i = GLOBAL_X;
  if (i >= n) return;
  float s = price[i], x = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  float discounted = x * expf(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
