// Hot code notices a call site's new target and an invalidated switch point, also when another thread changes them.
// options: -Xbatch
import java.lang.invoke.*;

public class CallSites {
    static MethodHandle constant(int value) { return MethodHandles.constant(int.class, value); }

    static final MutableCallSite MUTABLE = new MutableCallSite(constant(1));
    static final VolatileCallSite VOLATILE = new VolatileCallSite(constant(0));
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle CALL_MUTABLE = MUTABLE.dynamicInvoker(), CALL_VOLATILE = VOLATILE.dynamicInvoker(),
        GUARDED = POINT.guardWithTest(constant(10), constant(20));

    public static void main(String[] arguments) throws Throwable {
        long sum = 0;
        for (int i = 0; i < 150_000; i++) {
            if (i % 40_000 == 39_999) MUTABLE.setTarget(constant(i));
            if (i == 100_000) SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
            sum += (int) CALL_MUTABLE.invokeExact() + (int) GUARDED.invokeExact();
        }
        Check.show("sum", sum, POINT.hasBeenInvalidated());

        Thread spinner = Await.start(() -> { while ((int) CALL_VOLATILE.invokeExact() == 0) Thread.onSpinWait(); });
        Thread.sleep(100);
        VOLATILE.setTarget(constant(1));
        spinner.join();
        Check.fails("wrong type", () -> MUTABLE.setTarget(MethodHandles.constant(long.class, 1L)));
        Check.fails("no target", () -> new MutableCallSite(MethodType.methodType(void.class)).dynamicInvoker()
            .invoke());
    }
}
