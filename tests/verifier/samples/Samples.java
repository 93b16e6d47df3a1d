import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Small classes to mutate, each around one thing that is checked. Most are valid in the oldest versions too. */
public class Samples {
    @Deprecated
    interface Shape extends Serializable {
        long SIDES = 4;
        Object LOCK = new Object();

        double area() throws IOException;
    }

    static class Arithmetic {
        static final String NAME = "sum";
        static final float HALF = 0.5f;
        volatile long total;

        double mix(int count, long wide, float narrow, double sum) {
            for (int i = 0; i < count; i++) sum += narrow > i ? total++ << i : (byte) (wide = -wide) * 2.5;
            return (char) count + sum % 100000;
        }
    }

    static class Tables {
        static Object fill(int size, boolean[] flags, String[][] names) {
            long[][] grid = new long[size][2];
            Object[] row = size > 1 ? names[0] : new Integer[] {size};
            grid[0][1] += flags[0] ? row.length : (new short[1])[0]++;
            Cloneable copy = size > 2 ? grid.clone() : flags;
            row[0] = copy;
            return size > 3 ? grid : row instanceof String[] ? (String[]) row : names;
        }
    }

    static class Switches {
        static int choose(int key, char letter) {
            switch (key) {
                case 1: key++;
                case 2: break;
                case 3: return letter;
                default: long wide = key; key = (int) (wide >> 1);
            }
            switch (letter) {
                case 'a': return 1;
                case 1000: return 2;
                default: return key;
            }
        }
    }

    static class Handlers {
        int guarded(Shape shape, Object lock) throws Exception {
            int result = 0;
            try {
                synchronized (lock) {
                    result = (int) shape.area();
                }
            } catch (IOException | IllegalStateException e) {
                throw new Exception(e);
            } finally {
                lock = null;
            }
            return result;
        }
    }

    static class Constructors extends ArrayList<Object> {
        final long size;

        Constructors(boolean isLarge) {
            this(isLarge ? 100L : 1L, new StringBuilder(isLarge ? "large" : "small"));
        }

        Constructors(long size, CharSequence name) {
            super(size > 0 ? (int) size : name.length());
            this.size = size;
        }
    }

    class Inner implements Shape {
        public double area() {
            return new Object() {
                int code = Samples.this.hashCode();
            }.code;
        }
    }

    abstract static class Protected extends AbstractList<String> implements Cloneable {
        Object touch(Protected other, AbstractList<String> base, Object any) throws CloneNotSupportedException {
            other.modCount += base.size() + modCount;
            other.removeRange(0, any.hashCode());
            super.clear();
            return base.isEmpty() ? other.clone() : super.clone();
        }

        abstract void nothing();

        native void elsewhere(int[] numbers);
    }

    static class Stream extends ByteArrayOutputStream {
        int peek(Stream other, ByteArrayOutputStream plain) {
            return (count > 0 ? other : this).buf[plain.size()] + new ByteArrayOutputStream().size();
        }
    }

    static class Merges {
        static Number pick(int which, List<Number> list, Integer small, Long large) {
            Number number = null;
            Comparable<?> key = small;
            while (which-- > 0) {
                number = which % 2 == 0 ? small : (Number) large;
                key = which == 5 ? large : "text";
                if (key != number) list = new ArrayList<>(list);
            }
            list.add(number);
            return key == null ? number : list.get(0);
        }
    }

    interface Defaults extends Shape {
        default double area() {
            return unit().get();
        }

        static Supplier<Double> unit() {
            return () -> 1.0;
        }
    }

    enum Colour { RED, GREEN }

    sealed interface Tree permits Leaf {}

    record Leaf(@Deprecated int weight, List<String> tags) implements Tree, Defaults {
        public double area() {
            return Defaults.super.area() + ("w" + weight).length() + Leaf.class.getModifiers();
        }
    }
}
