// Methods that are called once and leave the interpreter in the middle of a loop.
// options: -Xbatch
public class LoopEntry {
    static final int LONG = 600_000;

    static void everyType(byte b, Object reference, double d) {
        long l = 1L << 50; float f = 0.5f; char c = 'x'; boolean z = false; int[] array = new int[8];
        { String dead = "out of scope"; l += dead.length(); }
        for (int i = 0; i < LONG; i++) {
            l += i; f += 0.25f; d = d * 0.999 + i; c++; b--; z = !z; array[i & 7] ^= i * 31;
        }
        Check.show("every type", b, reference, d, l, f, c + 0, z, array);
    }

    static long nested() {
        long sum = 0;
        outer:
        for (int i = 0; i < 90; i++) {
            for (long j = 100; j > 0; j--) {
                int k = 0;
                do {
                    if (i * j == 4000) continue outer;
                    sum += i ^ j ^ k;
                } while (++k < 80);
            }
        }
        for (int i = Integer.MAX_VALUE - LONG; i > 0; i++) sum += i;
        return sum;
    }

    static synchronized long locked(Object lock) {
        long sum = 0;
        synchronized (lock) {
            for (int i = 0; i < LONG; i++) sum += i % 7;
            lock.notify();
        }
        return Thread.holdsLock(lock) ? -1 : sum;
    }

    static long endsByException(int[] array) {
        long sum = 0;
        int i = 0;
        try {
            while (true) sum += array[i++] + i;
        } catch (ArrayIndexOutOfBoundsException e) {
            for (int k = 0; k < LONG; k++) sum += k & i;
            return sum + e.getMessage().length();
        }
    }

    /** The loop runs with values waiting on the operand stack. */
    static long inExpression(long wide, String text) {
        return wide * 3 + text.concat("!").indexOf(switch (text.length()) {
            case 0 -> 'a';
            default -> {
                int hash = 0;
                for (int i = 0; i < LONG; i++) hash = hash * 31 + i;
                yield hash == 0 ? 'a' : '!';
            }
        });
    }

    static int swapping() {
        int a = 1, b = 2, c = 3;
        for (int i = 0; i < LONG + 1; i++) { int t = a; a = b; b = c; c = t; }
        return a * 100 + b * 10 + c;
    }

    public static void main(String[] arguments) {
        everyType((byte) 1, "kept", 2);
        Check.show("nested", nested());
        Check.show("locked", locked(new Object()), Thread.holdsLock(LoopEntry.class));
        Check.show("exception", endsByException(new int[LONG]));
        Check.show("expression", inExpression(1L << 40, "text"));
        Check.show("swapping", swapping());
    }
}
