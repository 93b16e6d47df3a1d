// Stack traces, StackWalker and caller-sensitive methods see inlined frames and skip hidden ones.
// options: -Xbatch
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

public class StackTraces {
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    static class Custom extends RuntimeException {
        Custom() { super("custom"); }
        @Override public Throwable fillInStackTrace() { return super.fillInStackTrace(); }
    }

    static class Inner {
        Inner(int i) {
            if (i % 1000 == 999) throw new Custom();
        }

        static int leaf(int i) {
            new Inner(i);
            return 100 / (i % 1000 - 500);
        }

        static Class<?> caller() { return WALKER.getCallerClass(); }
        static Class<?> lookup() { return MethodHandles.lookup().lookupClass(); }
    }

    static int middle(int i) { return Inner.leaf(i) + 1; }
    static int outer(int i) { return middle(i) + 1; }
    static Throwable here() { return new Throwable(); }
    static Throwable deep(int depth) { return depth == 0 ? here() : deep(depth - 1); }

    static List<String> walk(int depth) {
        if (depth > 0) return walk(depth - 1);
        return WALKER.walk(frames -> frames.map(frame -> frame.getDeclaringClass().getName() + "."
            + frame.getMethodName()
            + frame.getDescriptor() + "@" + frame.getByteCodeIndex() + ":" + frame.getLineNumber()).toList());
    }

    public static void main(String[] arguments) throws Throwable {
        Set<Object> seen = new LinkedHashSet<>();
        for (int i = 0; i < 300_000; i++) {
            try {
                outer(i);
            } catch (RuntimeException e) {
                seen.add(Check.frames(e));
            }
        }
        for (int i = 0; i < 10_000; i++) {
            if (Inner.lookup() != Inner.class) seen.add("wrong lookup class");
            if (i % 10 == 0) seen.add(Inner.caller());
            if (i % 500 == 0) seen.add(walk(2));
        }
        seen.forEach(System.out::println);

        Supplier<Throwable> lambda = () -> here();
        Check.show("lambda", Check.frames(lambda.get()));
        var handle = MethodHandles.lookup().findStatic(StackTraces.class, "here",
            MethodType.methodType(Throwable.class));
        Check.show("handle", Check.frames((Throwable) handle.invokeExact()));
        Check.show("reflection", Check.frames((Throwable) StackTraces.class.getDeclaredMethod("here").invoke(null)));
        Check.show("reflective caller", Inner.class.getDeclaredMethod("caller").invoke(null));
        Check.show("limits", deep(2000).getStackTrace().length, walk(300).size());
        Check.show("thread", (Object) Thread.currentThread().getStackTrace());
        try {
            List.of().get(0);
        } catch (IndexOutOfBoundsException e) {
            e.printStackTrace(System.out);
        }
    }
}
