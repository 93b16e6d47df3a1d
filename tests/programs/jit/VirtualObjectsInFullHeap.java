// A frame is deoptimised by an OutOfMemoryError, and needs the objects that it never allocated just when the heap is full.
// HotSpot gives up on such a frame unless its escape analysis is off.
// options: -Xbatch -Xmx24m -XX:-DoEscapeAnalysis
public class VirtualObjectsInFullHeap {
    static final class Link {
        final Link next;
        final long[] ballast = new long[8000];
        Link(Link next) { this.next = next; }
    }

    static final class Tally { long links; }

    static Link chain;

    static long fill(int most) {
        Tally tally = new Tally();
        int[] pair = {most, 0};
        try {
            synchronized (tally) {
                for (; tally.links < pair[0]; tally.links++) chain = new Link(chain);
            }
        } catch (OutOfMemoryError e) {
            chain = null;
            return Thread.holdsLock(tally) || tally.links < 100 || pair[0] != most ? -2 : -1;
        }
        chain = null;
        return tally.links;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 1000; i++) sum += fill(i % 50 == 0 ? 2 : 0);
        Check.show("with room", sum);
        Check.show("without", fill(Integer.MAX_VALUE), fill(Integer.MAX_VALUE), fill(7));
    }
}
