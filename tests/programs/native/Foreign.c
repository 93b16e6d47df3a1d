// The functions that Foreign.java calls.
#include <pthread.h>

struct pair { double real; long whole; };
struct triple { long a, b, c; };

float spill(signed char a, float b, short c, long d, int e, double f, int g, int h, long i, unsigned short j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

float call_spill(__typeof__(spill) *function, int n) { return function(n, n / 2.0f, -n, 4, 5, 6.5, 7, n, -9, 65535); }

struct pair apply(struct pair (*function)(struct pair), struct pair pair) {
    pair = function(pair);
    return (struct pair){pair.real * 2, pair.whole * 3};
}

struct triple rotate(struct triple triple) { return (struct triple){triple.b, triple.c, triple.a}; }

void on_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)5);
    pthread_join(thread, NULL);
}
