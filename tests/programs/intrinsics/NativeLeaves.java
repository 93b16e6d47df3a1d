// Hot native methods that compiled code calls directly or folds, and the cases that they leave to the full native.
// options: -Xbatch
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;

public class NativeLeaves {
    static class Inner {
        int number = 7;

        static Class<?> caller() {
            return MethodHandles.lookup().lookupClass();
        }
    }

    static final MethodHandle NEW_INNER;

    static {
        try {
            NEW_INNER = MethodHandles.lookup().findConstructor(Inner.class, MethodType.methodType(void.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static boolean signal(Object lock) {
        lock.notifyAll();
        return Thread.holdsLock(lock);
    }

    public static void main(String[] args) throws Throwable {
        Class<?>[] classes = {Object.class, int.class, List.class, Inner.class, String[].class, ArrayList.class, void.class};
        Check.hot("classes", 4000, i -> {
            Class<?> type = classes[i % classes.length];
            return String.valueOf(type.getSuperclass()).hashCode() + type.getModifiers()
                + (type.isInterface() ? 1 : 0) + (type.isPrimitive() ? 2 : 0) + (type.isHidden() ? 4 : 0);
        });
        Check.hot("callers", 4000, i -> (Inner.caller().getName() + MethodHandles.lookup().lookupClass()).hashCode());
        Check.hot("instances", 4000, i -> ((Inner) NEW_INNER.invokeExact()).number);
        Check.hot("hashes", 4000, i -> {
            Object object = new Object();
            int hash = i % 2 == 0 ? object.hashCode() : System.identityHashCode(object);
            return hash >= 0 && hash == object.hashCode() ? System.identityHashCode(null) : -1;
        });
        Object lock = new Object();
        Check.hot("notify", 4000, i -> {
            synchronized (lock) {
                return signal(lock) ? 1 : 0;
            }
        });
        Check.attempt("not the owner", () -> signal(lock));
        Check.fails("null", () -> Thread.holdsLock(null));
        Check.hot("clear", 4000, i -> {
            var reference = new WeakReference<>(lock);
            if (i % 2 == 0) reference.clear();
            return reference.get() == null ? 1 : 0;
        });
        long start = System.nanoTime();
        while (System.nanoTime() - start < 20_000_000) Thread.onSpinWait();
        Check.show("the clocks run", Math.abs(java.time.Instant.now().toEpochMilli() - System.currentTimeMillis()) < 60_000);
    }
}
