// A class loaded in the middle of a hot loop overrides a method that had one implementation.
// options: -Xbatch
public class LateSubclass {
    static class Base { int value() { return 1; } }
    static class Late extends Base { @Override int value() { return 1000; } }
    interface Source { int next(); }
    static class Only implements Source { public int next() { return 2; } }
    static class Second implements Source { public int next() { return 2000; } }
    static class Flag { boolean isSet() { return false; } }
    static class Raised extends Flag { @Override boolean isSet() { return true; } }

    static Base base = new Base();
    static Source source = new Only();
    static volatile Flag flag = new Flag();

    /** By name, so that verifying this class does not load it early. */
    static Object create(String name) throws ReflectiveOperationException {
        return Class.forName("LateSubclass$".concat(name)).getDeclaredConstructor().newInstance();
    }

    static void maybeLoad(int i) throws ReflectiveOperationException {
        if (i == 400_000) base = (Base) create("Late");
        if (i == 800_000) source = (Source) create("Second");
    }

    static synchronized int step(int i) throws ReflectiveOperationException {
        int before = base.value();
        maybeLoad(i);
        return before + 3 * base.value() + source.next();
    }

    public static void main(String[] arguments) throws Throwable {
        long sum = 0;
        for (int i = 0; i < 1_000_000; i++) sum += step(i) + base.value();
        Check.show("same thread", sum);

        Thread spinner = Await.start(() -> { while (!flag.isSet()) {} });
        Thread.sleep(150);
        flag = (Flag) create("Raised");
        spinner.join();
        System.out.println("the other thread noticed");
    }
}
