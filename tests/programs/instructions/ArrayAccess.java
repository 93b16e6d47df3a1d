// Arrays of every type: narrowing stores, bounds and store checks, dimensions, copying and cloning.
// options: -Xbatch
import java.io.Serializable;
import java.util.Arrays;

public class ArrayAccess implements Check.Step {
    static long everyType(int value) {
        boolean[] z = new boolean[3]; byte[] b = new byte[3]; char[] c = new char[3]; short[] s = new short[3];
        int[] i = new int[3]; long[] l = new long[3]; float[] f = new float[3]; double[] d = new double[3];
        z[1] = value < 0; b[1] = (byte) value; c[1] = (char) value; s[1] = (short) value;
        i[1] = value; l[1] = (long) value << 20; f[1] = value; d[1] = value / 3.0;
        long sum = 0;
        for (int k = 0; k < 3; k++) {
            sum = sum * 31 + (z[k] ? 1 : 0) + b[k]++ + b[k] + c[k] + --s[k] + i[k] + l[k]++
                + (long) (f[k] + (d[k] *= 2));
        }
        return sum;
    }

    /** The stores before the failing one must have happened. */
    static long fill(int from, int to, int stride) {
        int[] array = new int[10];
        try {
            for (int i = from; i != to; i += stride) array[i] = i + 1;
            return Arrays.hashCode(array);
        } catch (ArrayIndexOutOfBoundsException e) {
            return -Arrays.hashCode(array);
        }
    }

    static int store(Object[] array, Object value) {
        try {
            array[0] = value;
            return 1;
        } catch (ArrayStoreException e) {
            return 0;
        }
    }

    static long copy(Object source, int from, Object target, int to, int length) {
        try {
            System.arraycopy(source, from, target, to, length);
            return 0;
        } catch (RuntimeException e) {
            return e.getClass().getName().length();
        }
    }

    static final Object[][] HOLDERS = {new Object[1], new Number[1], new Comparable<?>[1], new Serializable[1],
        new Cloneable[1], new Object[1][], new int[1][], new CharSequence[1][]};
    static final Object[] ELEMENTS = {null, "s", 1, new Object(), new int[0], new long[0], new String[0], new int[0][]};

    public long run(int form) {
        switch (form) {
            case 0: return everyType(-1) + 3 * everyType(0x18080) + 5 * everyType(Integer.MIN_VALUE) + everyType(127);
            case 1: return fill(0, 10, 1) + 3 * fill(9, -1, -1) + 5 * fill(1, 13, 3)
                + 7 * fill(4, Integer.MIN_VALUE, 1 << 30);
            case 2: {
                long results = 0;
                for (Object[] holder : HOLDERS) {
                    for (Object element : ELEMENTS) {
                        boolean fits = element == null || holder.getClass().getComponentType().isInstance(element);
                        results = results * 3 + (fits ? store(holder, element) : 2);
                    }
                }
                return results + store(HOLDERS[1], "s") + store(HOLDERS[7], ELEMENTS[7]);
            }
            case 3: {
                long[][][] cube = new long[2][3][4];
                String[][][] open = new String[2][1][];
                cube[1][2][3] = 5;
                return Arrays.deepHashCode(cube) + Arrays.deepHashCode(open) + new byte[0][7].length;
            }
            case 4: {
                short[] overlapping = {1, 2, 3, 4, 5, 6, 7, 8, 9};
                short[] before = overlapping.clone();
                copy(overlapping, 0, overlapping, 2, 6);
                copy(overlapping, 4, overlapping, 3, 5);
                return Arrays.hashCode(overlapping) * 31L + Arrays.hashCode(before)
                    + Arrays.mismatch(before, overlapping);
            }
            default: {
                String[] partial = new String[3];
                return copy(new Object[] {"a", 1, "c"}, 0, partial, 0, 3) + Arrays.hashCode(partial)
                    + 3 * copy(partial, 3, partial, 3, 0) + 5 * copy(partial, 1, partial, 0, Integer.MAX_VALUE);
            }
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Check.rounds(1500, "types bounds stores dimensions overlap partial".split(" "), new ArrayAccess());
        for (Object[] holder : HOLDERS) {
            for (Object element : ELEMENTS) System.out.print(store(holder, element));
            Check.show("", holder.clone().getClass());
        }
    }
}
