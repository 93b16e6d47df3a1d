// Hot code guesses at receivers, casts, array classes and ignored exceptions, and then each guess turns out wrong.
// options: -Xbatch
import java.lang.invoke.*;
import java.lang.reflect.Method;
import java.util.function.*;

public class Speculation {
    static final int WARM = Check.HOT;

    interface Animal { int legs(); }
    static class Mammal implements Animal { public int legs() { return 4; } int tails() { return 1; } }
    static class Cat extends Mammal {}
    static class Dog extends Mammal {}
    static class Ape extends Mammal { @Override int tails() { return 0; } }
    static class Fox extends Mammal {}
    static class Cow extends Mammal {}
    static class Kitsune extends Fox { @Override int tails() { return 9; } }
    static class Bird implements Animal { public int legs() { return 2; } }

    static class Leaf { int value = 3; int get() { return value; } }
    static class Twig extends Leaf { @Override int get() { return -value; } }

    static final Mammal[] HERD = {new Cat(), new Dog(), new Ape(), new Fox(), new Cow(), new Cat(), new Dog()};

    static Object late(String name) {
        try {
            return Class.forName("Speculation$" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int legs(Animal animal) { return animal.legs(); }
    static int tails(Mammal mammal) { return mammal.tails(); }
    static int cast(Object leaf) { return ((Leaf) leaf).get(); }
    static void store(Object[] array, Object value) { array[0] = value; }

    static long stores(int i) {
        Object[] array = i < WARM ? new Object[1] : new Number[1];
        try {
            store(array, i == WARM + 1 ? (Object) 5 : "text");
            return array[0].hashCode();
        } catch (ArrayStoreException e) {
            return e.getMessage().length();
        }
    }

    static final int[] SQUARES = {0, 1, 4, 9};
    static final Object[] THINGS = {"a", null, 7, "bcd", "ef"};

    static int risky(int i) { return SQUARES[i % 5] / (i % 7) + ((String) THINGS[i / 5 % 5]).length(); }
    static synchronized int riskyLocked(int i) { return risky(i); }

    static long ignoresExceptions(int i) {
        long result = i;
        try {
            try {
                result += 2;
                result += i % 2 == 0 ? risky(i / 2) : riskyLocked(i / 2);
            } catch (ArithmeticException | NullPointerException ignored) {
                result *= 3;
            } catch (ClassCastException e) {
                result += e.getClass().getName().length();
            }
        } catch (IndexOutOfBoundsException ignored) {
            result = -result;
        }
        return Thread.holdsLock(Speculation.class) ? 0 : result;
    }

    static final MethodHandle GET, SET, MAKE;
    static final Method HIDDEN;

    static {
        try {
            GET = MethodHandles.lookup().findGetter(Leaf.class, "value", int.class);
            SET = MethodHandles.lookup().findSetter(Leaf.class, "value", int.class);
            MAKE = MethodHandles.lookup().findConstructor(Leaf.class, MethodType.methodType(void.class));
            HIDDEN = Speculation.class.getDeclaredMethod("hidden", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static int hidden(int i) { return i ^ 5; }

    static long handles(int i) {
        try {
            Leaf leaf = (Leaf) MAKE.invokeExact();
            int before = leaf.value;
            SET.invokeExact(leaf, i);
            if (i == WARM) System.gc();
            leaf.value += before;
            return (int) GET.invokeExact(leaf) + (Integer) HIDDEN.invoke(null, i)
                + MethodHandles.lookup().lookupClass().getName().length();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }

    static long copiesValues(int i) {
        Suit[] mine = Suit.values(), fresh = Suit.values();
        mine[i % 4] = i % 3 == 0 ? null : Suit.HEARTS;
        if (i == WARM) System.gc();
        return fresh[i % 4].ordinal() * 10 + (mine[1] == null ? 7 : mine[1].ordinal()) + mine.clone().length;
    }

    static void run(String name, IntToLongFunction test) {
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum = sum * 31 + test.applyAsLong(i);
        Check.show(name, sum, test.applyAsLong(WARM), test.applyAsLong(WARM + 1));
    }

    public static void main(String[] args) {
        Leaf leaf = new Leaf();
        run("sole implementor", i -> legs(i == WARM ? (Animal) late("Bird") : HERD[i % HERD.length]));
        run("shared target", i -> tails(i == WARM ? (Mammal) late("Kitsune") : HERD[i % HERD.length]));
        run("leaf cast", i -> cast(i == WARM ? late("Twig") : leaf));
        run("array class", Speculation::stores);
        run("ignored exceptions", Speculation::ignoresExceptions);
        run("copies of values", Speculation::copiesValues);
        run("handles", Speculation::handles);
    }
}
