package sample;

import java.util.*;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.Blackhole;

/** Uses what JMH asks of a VM: forks, parameters, both ways to consume a value, and compiler control. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
public class Sample {
    @Param("1000")
    int size;

    int[] numbers;

    @Setup
    public void fill() {
        numbers = new Random(1).ints(size).toArray();
    }

    @Benchmark
    public long sum() {
        long sum = 0;
        for (int number : numbers) sum += number;
        return sum;
    }

    @Benchmark
    public void format(Blackhole blackhole) {
        for (int number : numbers) blackhole.consume(Integer.toHexString(number));
    }

    @Benchmark
    public int call() {
        int hash = 0;
        for (int number : numbers) hash = mix(hash, number);
        return hash;
    }

    @CompilerControl(CompilerControl.Mode.DONT_INLINE)
    static int mix(int hash, int number) {
        return 31 * hash + number;
    }
}
