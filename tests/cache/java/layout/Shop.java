package shop;

import java.util.List;
import sun.misc.Unsafe;

/** Each way in which compiled code comes to contain a field's offset or an object's size. */
public class Shop implements Runnable {
    static final Unsafe UNSAFE;
    /** It stays the same when the two fields change places. */
    static final long FIRST;
    static int damaged = Integer.getInteger("damaged", -1);
    static Parcel last;

    static {
        try {
            var instance = Unsafe.class.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            UNSAFE = (Unsafe) instance.get(null);
            FIRST = Math.min(UNSAFE.objectFieldOffset(Pair.class.getDeclaredField("left")),
                UNSAFE.objectFieldOffset(Pair.class.getDeclaredField("right")));
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    public void run() {
        Parcel old = last = new Parcel(0);
        System.gc();
        long total = 0;
        for (int turn = 1; turn < 20_000; turn++) {
            // Four calls to a turn give them full code before the loop's own code inlines them.
            total += pack(turn) + pack(turn) + pack(turn) + pack(turn);
            total += send(old, last) + send(old, last) + send(old, last) + send(old, last);
            total += weigh(turn) + weigh(turn) + weigh(turn) + weigh(turn);
            total += peek(turn) + peek(turn) + peek(turn) + peek(turn);
            total += peekVolatile(turn) + peekVolatile(turn) + peekVolatile(turn) + peekVolatile(turn);
            if (turn % 5000 == 0) {
                last = new Parcel(turn);
                System.gc();
                total += old.next.number + old.tracked.number;
            }
        }
        System.out.println(total + " " + old + " " + old.next + " " + last);
    }

    static int pack(int turn) {
        Parcel first = new Parcel(turn);
        last = new Parcel(-turn);
        last.next = first;
        return first.number;
    }

    static long send(Parcel old, Parcel parcel) {
        old.next = parcel;
        old.tracked = parcel.next;
        old.number += parcel.grade;
        old.stamps++;
        old.weight += parcel.weight;
        return (old.number == parcel.number ? 1 : 0) + old.stamps + parcel.zone + (long) old.weight;
    }

    /** The parcel is made only if the frame is deoptimised. */
    static int weigh(int turn) {
        Parcel parcel = new Parcel(turn);
        if (turn == damaged) System.out.println(parcel);
        return parcel.number + parcel.grade;
    }

    static int peek(int turn) {
        return UNSAFE.getInt(new Pair(turn), FIRST);
    }

    static int peekVolatile(int turn) {
        return UNSAFE.getIntVolatile(new Pair(turn), FIRST);
    }
}

class Freight {
    /* more in Freight */
}

class Parcel extends Freight {
    int number;
    byte grade;
    char zone;
    double weight;
    Parcel next;
    volatile Parcel tracked;
    volatile long stamps;

    Parcel(int number) {
        this.number = number;
        grade = (byte) number;
        zone = (char) ('a' + (number & 15));
        weight = number / 4.0;
    }

    public String toString() {
        return List.of(number, grade, zone, weight, stamps).toString();
    }
}

class Pair {
    int left, right;

    Pair(int turn) {
        left = turn;
        right = 3 * turn;
    }
}
