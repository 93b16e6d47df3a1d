import java.lang.invoke.*;
import java.lang.reflect.*;

/** Method handles, variable handles, reflection and proxies. */
public class InvokeGroup {
    public interface Scaler { int scale(int value); }

    public static class Gauge implements Scaler {
        public int factor = 3, level;

        public int scale(int value) { return value * factor; }
    }

    static final MethodHandle SCALE;
    static final VarHandle LEVEL;

    static {
        try {
            var lookup = MethodHandles.lookup();
            SCALE = lookup.findVirtual(Gauge.class, "scale", MethodType.methodType(int.class, int.class));
            LEVEL = lookup.findVarHandle(Gauge.class, "level", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    @Sizes(1000)
    public static Operation constantHandle(int count) {
        var gauge = new Gauge();
        int[] values = Inputs.ints(count, 1000);
        return () -> {
            long sum = 0;
            for (int value : values) sum += (int) SCALE.invokeExact(gauge, value);
            return sum;
        };
    }

    @Sizes(1000)
    public static Operation combinedHandle(int count) {
        MethodHandle bound = SCALE.bindTo(new Gauge()), twice = MethodHandles.filterReturnValue(bound, bound);
        return () -> {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += (long) twice.invoke(i);
            return sum;
        };
    }

    @Sizes(1000)
    public static Operation varHandle(int count) {
        var gauge = new Gauge();
        return () -> {
            for (int i = 0; i < count; i++) LEVEL.setRelease(gauge, (int) LEVEL.getAcquire(gauge) + i);
            return (int) LEVEL.getAndSet(gauge, 0);
        };
    }

    @Sizes(1000)
    public static Operation reflection(int count) throws ReflectiveOperationException {
        Constructor<Gauge> constructor = Gauge.class.getConstructor();
        Method scale = Gauge.class.getMethod("scale", int.class);
        Field factor = Gauge.class.getField("factor");
        return () -> {
            long sum = 0;
            for (int i = 0; i < count; i++) {
                Object gauge = constructor.newInstance();
                factor.set(gauge, i % 10);
                sum += (Integer) scale.invoke(gauge, i);
            }
            return sum;
        };
    }

    @Sizes(1000)
    public static Operation proxy(int count) {
        var gauge = new Gauge();
        InvocationHandler forward = (proxy, method, arguments) -> method.invoke(gauge, arguments);
        Class<?>[] interfaces = {Scaler.class};
        var scaler = (Scaler) Proxy.newProxyInstance(Scaler.class.getClassLoader(), interfaces, forward);
        return () -> {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += scaler.scale(i);
            return sum;
        };
    }
}
