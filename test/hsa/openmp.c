// Target regions of each kind. Every line that it prints has its expected text in openmp.sh.
#include <omp.h>
#include <stdio.h>

enum { count = 100000 };
static float x[count], y[count];

#pragma omp declare target
int counter = 5;
#pragma omp end declare target

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  printf("on the host: %d\n", on_host);

  for (int i = 0; i < count; ++i) x[i] = i, y[i] = 1;
#pragma omp target enter data map(to : x)
#pragma omp target teams distribute parallel for map(y) nowait depend(out : y)
  for (int i = 0; i < count; ++i) y[i] += 2 * x[i];
#pragma omp taskwait
  printf("map: %g\n", y[count - 1]);

  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += i;
  printf("reduction: %ld\n", sum);

  int by_team[8] = {0};
#pragma omp target teams num_teams(8) map(by_team)
  {
    int team = omp_get_team_num(), part = 0;
#pragma omp parallel for reduction(+ : part)
    for (int i = 0; i < 1000; ++i) part += i * team;
    by_team[team] = part;
  }
  printf("teams: %d\n", by_team[7]);

#pragma omp target
  counter += 2;
#pragma omp target update from(counter)
  printf("variable: %d\n", counter);

#ifdef DEVICE_PRINTF
#pragma omp target
  printf("%s: %d\n", "printf", counter);
#endif
}
