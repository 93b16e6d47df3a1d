// Objects that hot code never allocates must appear, whole and with their identity, when something needs them.
// options: -Xbatch
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToLongFunction;

public class EscapeAnalysis {
    static final int WARM = Check.HOT;

    static final class Node {
        long wide; double real; float single; byte tiny; char letter; short small; boolean flag;
        Node next; Object item;
        Node(long wide) { this.wide = wide; }
        synchronized long locked(int i) { return wide + (i == WARM ? late(Thread.holdsLock(this) ? 1 : 0) : 0); }
    }

    record Point(int x, int y) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }
    }

    static class Base { int size() { return 1; } }
    static class Late extends Base { @Override int size() { return 2; } }

    static Object escaped;
    static Base base = new Base();

    static int late(int value) {
        System.gc();
        return value;
    }

    static long everyType(int i) {
        Node node = new Node(i * 0x100000001L);
        node.real = i / 3.0; node.single = i; node.tiny = (byte) i; node.letter = (char) -i; node.small = (short) (i * 7);
        node.flag = i % 2 == 0;
        node.item = "text";
        byte[] bytes = {(byte) (i >> 3), -1};
        Object[] objects = {node, bytes, null};
        if (i == WARM) late(0);
        return ((Node) objects[0]).wide + (long) node.real + (long) node.single + node.tiny + node.letter + node.small
            + (node.flag ? 1 : 0) + node.item.hashCode() + ((byte[]) objects[1])[0] + bytes[1] + objects.length;
    }

    static long cycle(int i) {
        Node a = new Node(i), b = new Node(-i);
        a.next = b; b.next = a; a.item = a;
        if (i % 100 == 7 || i == WARM) {
            escaped = b;
            Node seen = (Node) escaped;
            seen.next.wide++;
            return seen.next == a && seen.next.item == a && a.next == seen ? a.wide : -1;
        }
        return a.next.next.wide;
    }

    static long changedAfterColdEscape(int i) {
        Node node = new Node(i);
        if (i % 64 == 0) escaped = node;
        node.wide += 5;
        return node.wide + (i % 64 == 0 ? ((Node) escaped).wide : 0);
    }

    static long locks(int i) {
        Node node = new Node(i);
        Object outer = new Object();
        synchronized (outer) {
            synchronized (node) {
                long result = node.locked(i);
                if (i == WARM + 1) outer.notify();
                return result;
            }
        }
    }

    static long escapesWhileLocked(int i) {
        Node node = new Node(i);
        synchronized (node) {
            if (i % 50 == 0) return Thread.holdsLock(node) ? 1 : -1000;
        }
        return node.wide;
    }

    static long merge(int i) {
        Point point = i % 3 == 0 ? new Point(i, 1) : new Point(2, i);
        if (i == WARM) late(0);
        return point.x * 31L + point.y;
    }

    static long mergeKeepsIdentity(int i) {
        Node a = new Node(1), b = new Node(2);
        Node chosen = i % 3 == 0 ? a : b;
        chosen.wide += i;
        return a.wide * 3 + b.wide + (chosen == a ? 7 : 0);
    }

    static long mergeInFieldKeepsIdentity(int i) {
        Node holder = new Node(0), first = new Node(1);
        if (i % 2 == 0) holder.next = first; else holder.next = new Node(2);
        holder.next.wide += 5;
        return holder.next.wide * 10 + first.wide + (holder.next == first ? 100 : 0);
    }

    static Point find(int i) { return i % 4 == 1 ? null : new Point(i, -i); }

    static long mergeWithNull(int i) {
        Point first = find(i), second = find(i + 1);
        if (i == WARM) late(0);
        return (first == null ? 5 : first.x) + (second != null ? 3L * second.y : 9) + (first == second ? 1 : 0);
    }

    static long loops(int i) {
        Point sum = new Point(0, i), previous = new Point(1, 1);
        Node counter = new Node(0);
        for (int outer = 0; outer < 3; outer++) {
            for (int inner = 0; inner < i % 5 + 1; inner++) {
                Point next = sum.plus(previous);
                previous = sum;
                sum = next;
                counter.wide += inner;
                counter.item = new Point(outer, inner);
                if (i == WARM && outer == 1) late(0);
            }
        }
        return sum.x + 3L * sum.y + previous.y + counter.wide + ((Point) counter.item).x;
    }

    static long listGrowsInLoop(int i) {
        Node head = new Node(i), first = head;
        for (int n = 0; n < i % 4; n++) {
            Node added = new Node(n);
            added.next = head;
            head = added;
        }
        long sum = head == first ? 100 : 0;
        for (; head != null; head = head.next) sum = sum * 3 + head.wide;
        return sum;
    }

    static long boxes(int i) {
        Integer small = i & 63, large = i + 1000, same = large;
        Long sum = 0L;
        Character letter = (char) (i & 255);
        Short tiny = (short) -(i & 255);
        for (int n = 0; n < 3; n++) sum += large;
        if (i == WARM) {
            late(0);
            Check.show("cached", small == Integer.valueOf(i & 63), same == large, letter == Character.valueOf(letter));
        }
        return sum + small + letter + tiny;
    }

    static long boxIdentity(int i) {
        Integer a = i % 300 - 150, b = i % 300 - 150;
        Long c = i % 2 == 0 ? (long) i << 32 : i % 300 - 150, d = (long) c;
        Character e = (char) (i % 200), f = (char) (i % 200);
        return (a == b ? 1 : 0) + (c == d ? 2 : 0) + (e == f ? 4 : 0) + a + c;
    }

    static final Object[] OLD_BOXES = {-128, 127, 5L, 128, (1L << 32) + 5, 'a', null, -129};

    static long boxAgainstOldOne(int i) {
        int n = i / 8 % 300 - 150;
        Object old = OLD_BOXES[i % 8], narrow = n, wide = n + (i / 8 % 7 == 0 ? 1L << 32 : 0), letter = (char) n;
        return (narrow == old ? 1 : 0) + (old != wide ? 2 : 0) + (letter == old ? 4 : 0);
    }

    sealed interface Result { int code(); }
    record Found(int code, Object what) implements Result {}
    record Missing(int code) implements Result { static final Missing PLAIN = new Missing(404); }

    static Result look(int i) { return i % 3 == 0 ? new Found(i, "it") : i % 3 == 1 ? Missing.PLAIN : new Missing(-i); }
    static Boolean isEven(int i) { return i % 2 == 0; }

    static long unlikeObjectsMeet(int i) {
        Result result = look(i);
        long sum = result instanceof Found found ? found.what().hashCode() + (i == WARM ? late(1) : 0) : result.code();
        sum += look(i + 1).code() + (isEven(i) ? 10 : 20);
        Optional<Integer> some = Optional.ofNullable(i % 5 == 1 ? null : i);
        if (some.isPresent()) sum += some.get();
        if (i % 97 == 0) escaped = result;
        return sum + some.filter(n -> n % 7 != 1).map(n -> n == WARM ? late(n) : n + 1).orElse(-1) + result.code();
    }

    static int failing(int i) {
        if (i == WARM || i > WARM / 2 && i % 1000 == 0) throw new IllegalStateException();
        return i;
    }

    static long caught(int i) {
        Node node = new Node(i);
        try {
            synchronized (node) {
                node.wide += 2;
                node.wide += failing(i);
            }
        } catch (IllegalStateException e) {
            return Thread.holdsLock(node) ? -1 : node.wide * 2;
        }
        return node.wide;
    }

    static String loadsLateClass(int i) throws Exception {
        for (int n = 0; n < 2; n++) {
            try {
                if (i == WARM) base = (Base) Class.forName("EscapeAnalysis$Late").getDeclaredConstructor().newInstance();
            } finally {
                escaped = null;
            }
        }
        return i == WARM ? new String("fresh") : "old";
    }

    /** The frame is invalidated during a call that returns a reference. */
    static long invalidated(int i) {
        Point point = new Point(i, base.size());
        try {
            return loadsLateClass(i).length() + point.x + point.y + base.size();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static final List<Integer> NUMBERS = new ArrayList<>(List.of(1, 200, 3000));

    static long iterates(int i) {
        long[] sum = {i};
        for (int number : NUMBERS) sum[0] += number == 200 && i == WARM ? late(number) : number;
        NUMBERS.forEach(number -> sum[0] ^= number + i);
        return sum[0];
    }

    static final class Holder {
        final Base held;
        Holder(Base held) { this.held = held; }
    }

    static void perhapsReplace(Holder holder, int i) {
        try {
            var field = i == WARM ? Holder.class.getDeclaredField("held") : null;
            if (field == null) return;
            field.setAccessible(true);
            field.set(holder, new Late());
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long finalFieldChanged(int i) {
        Holder holder = new Holder(new Base());
        for (int n = 0; n < 2; n++) perhapsReplace(holder, i);
        return holder.held.size();
    }

    static final MethodHandle ONE = MethodHandles.constant(int.class, 1), TWO = MethodHandles.constant(int.class, 2);

    static long callSiteRetargeted(int i) {
        MutableCallSite site = new MutableCallSite(ONE);
        site.setTarget(TWO);
        return site.getTarget() == TWO ? 1 : 0;
    }

    static void run(String name, IntToLongFunction test) {
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum = sum * 31 + test.applyAsLong(i);
        Check.show(name, sum, test.applyAsLong(WARM), test.applyAsLong(WARM + 1));
    }

    public static void main(String[] args) {
        run("every type", EscapeAnalysis::everyType);
        run("cycle", EscapeAnalysis::cycle);
        run("changed after a cold escape", EscapeAnalysis::changedAfterColdEscape);
        run("locks", EscapeAnalysis::locks);
        run("escapes while locked", EscapeAnalysis::escapesWhileLocked);
        run("merge", EscapeAnalysis::merge);
        run("merge keeps identity", EscapeAnalysis::mergeKeepsIdentity);
        run("merge in a field keeps identity", EscapeAnalysis::mergeInFieldKeepsIdentity);
        run("merge with null", EscapeAnalysis::mergeWithNull);
        run("loops", EscapeAnalysis::loops);
        run("list grows in a loop", EscapeAnalysis::listGrowsInLoop);
        run("boxes", EscapeAnalysis::boxes);
        run("box identity", EscapeAnalysis::boxIdentity);
        run("box against an old one", EscapeAnalysis::boxAgainstOldOne);
        run("unlike objects meet", EscapeAnalysis::unlikeObjectsMeet);
        run("caught", EscapeAnalysis::caught);
        run("invalidated", EscapeAnalysis::invalidated);
        run("iterates", EscapeAnalysis::iterates);
        run("final field changed", EscapeAnalysis::finalFieldChanged);
        run("call site retargeted", EscapeAnalysis::callSiteRetargeted);
    }
}
