// Method handles of every kind, constant and not, and their combinators.
// options: -Xbatch
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.util.List;

public class Handles {
    static class Base { int value; static long total; int twice(int n) { return 2 * n; } }
    static class Derived extends Base {
        @Override int twice(int n) { return -n; }
        static MethodHandle inherited() throws ReflectiveOperationException {
            return lookup().findSpecial(Base.class, "twice", methodType(int.class, int.class), Derived.class);
        }
    }
    static class Lazy { static { System.out.println("Lazy"); } static void touch() {} }

    static int divide(int a, int b) { return a / b; }
    static boolean even(int a) { return a % 2 == 0; }
    static double many(int a, long b, float c, double d, Object e, byte f, char g, long h, double i) {
        return a + 2 * b + 3 * c + 4 * d + e.hashCode() + 5 * f + 6 * g + 7 * h + 8 * i;
    }

    static MethodHandle find(String name, Class<?> result, Class<?>... parameters) {
        try {
            return lookup().findStatic(Handles.class, name, methodType(result, parameters));
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException(e);
        }
    }

    static final MethodHandle DIVIDE = find("divide", int.class, int.class, int.class);
    static final MethodHandle GUARDED = guardWithTest(find("even", boolean.class, int.class),
        insertArguments(DIVIDE, 1, 2), insertArguments(DIVIDE, 0, 1_000_000));
    static final MethodHandle CAUGHT = catchException(DIVIDE, ArithmeticException.class,
        dropArguments(constant(int.class, -1), 0, ArithmeticException.class));
    static final MethodHandle MANY = find("many", double.class, int.class, long.class, float.class, double.class,
        Object.class, byte.class, char.class, long.class, double.class);

    public static void main(String[] arguments) throws Throwable {
        Lookup lookup = lookup();
        Base[] receivers = {new Base(), new Derived()};
        MethodHandle virtual = lookup.findVirtual(Base.class, "twice", methodType(int.class, int.class));
        MethodHandle size = lookup.findVirtual(List.class, "size", methodType(int.class));
        MethodHandle create = lookup.findConstructor(Base.class, methodType(void.class));
        MethodHandle set = lookup.findSetter(Base.class, "value", int.class);
        Check.hot("constant", i -> (int) GUARDED.invokeExact(i) + (int) CAUGHT.invokeExact(i, i % 500));
        Check.hot("many", i -> (long) (double) MANY.invokeExact(i, 1L << 35, 0.5f, i / 4.0, (Object) "e", (byte) i,
            'g', -8L, 1.5));
        Check.hot("virtual", i -> (int) virtual.invokeExact(receivers[i & 1], i)
            + (int) size.invokeExact(List.of(1, 2)));
        Check.hot("construct", i -> { Base base = (Base) create.invokeExact(); set.invokeExact(base,
            i); return base.value; });
        Check.hot("converting", 10_000, i -> (Long) (Object) (long) DIVIDE.invoke((Object) i, (short) 3));

        Check.show("special", Derived.inherited().invoke(new Derived(), 4));
        lookup.findStaticSetter(Base.class, "total", long.class).invoke(7);
        Check.show("combinators", Base.total, DIVIDE.invokeWithArguments(9, 2),
            permuteArguments(DIVIDE, DIVIDE.type(), 1, 0).invoke(2, 10),
            filterReturnValue(DIVIDE, GUARDED).invoke(40, 2), DIVIDE.asSpreader(int[].class, 2)
            .invoke(new int[] {8, 4}),
            lookup.findStatic(List.class, "of", methodType(List.class, Object[].class)).invoke(1, "b", 3.0),
            arrayElementGetter(long[].class).invoke(new long[] {1, 2}, 1),
            countedLoop(constant(int.class, 3), constant(int.class, 100),
            dropArguments(insertArguments(DIVIDE, 1, 2), 1, int.class)).invoke());
        Check.show("cracked", lookup.revealDirect(virtual), reflectAs(java.lang.reflect.Field.class, set),
            lookup.unreflect(Object.class.getMethod("toString")).invoke(12));
        MethodHandle touch = lookup.findStatic(Lazy.class, "touch", methodType(void.class));
        System.out.println("found, and not yet initialised");
        touch.invokeExact();
        Check.attempt("inexact", () -> (long) DIVIDE.invokeExact(1, 1));
        Check.fails("null receiver", () -> virtual.invoke(null, 1));
        Check.fails("absent", () -> find("absent", void.class));
        Check.fails("not static", () -> lookup.findStatic(Base.class, "twice", methodType(int.class, int.class)));
        Check.fails("no access", () -> publicLookup().findGetter(Base.class, "value", int.class));
    }
}
