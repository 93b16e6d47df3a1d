/** Each static method has a snapshot of its optimised IR. */
class Samples {
    interface Shape { int area(); }

    static final class Square implements Shape {
        int side;
        Square(int side) { this.side = side; }
        public int area() { return side * side; }
    }

    static int counter;

    static int folds(int x) { return (x * 8 + 3 + 4) / 1 + (6 * x * 0); }

    static int rotatesByMaskedDistance(int x, int n) { return x << (n & 31) | x >>> 32 - (n & 31); }

    static int dividesByConstant(int x) { return x / 7; }

    static int sumsArray(int[] values) {
        int sum = 0;
        for (int i = 0; i < values.length; i++) sum += values[i];
        return sum;
    }

    static int inlinesAndForwardsStores(int side) { return new Square(side).area(); }

    static int dropsRepeatedChecks(Object shape) {
        return shape instanceof Square ? ((Square) shape).side + ((Square) shape).side : 0;
    }

    static boolean fusesComparison(double a, double b) { return a < b; }

    static int guardsReceiver(Shape shape) { return shape.area(); }

    static int prunesBranch(int x) { return x < 0 ? Integer.parseInt("1") : x; }

    static int catches(int a, int b) {
        try { return a / b; } catch (ArithmeticException e) { return -1; }
    }

    static Object escaped;

    static int allocatesOnlyWhereItEscapes(int side) {
        Square square = new Square(side);
        if (side < 0) {
            escaped = square;
            return 0;
        }
        return square.area();
    }

    static int replacesObjectsInLoop(int turns) {
        Square square = new Square(1);
        for (int i = 0; i < turns; i++) square = new Square(square.side + i);
        return square.side;
    }

    static int describesLockedObject(int a, int b) {
        int[] pair = {a, b};
        synchronized (pair) { return pair[0] / pair[1]; }
    }

    static int threadsComparison(int a, int b) { return Integer.compare(a, b) > 0 ? a + 1 : b - 1; }

    static void keepsLockBetweenBlocks(Square square) {
        synchronized (square) { square.side++; }
        synchronized (square) { square.side *= 2; }
    }

    static final class Table {
        int[] slots;
    }

    static final class Leaves {
        static native int pureLeaf(int x);
        static native int decliningLeaf(int[] values);
    }

    static int sharesPureLeaf(int x) {
        Leaves.pureLeaf(0);
        return Leaves.pureLeaf(x) * Leaves.pureLeaf(x);
    }

    static int keepsOnlyFieldsAcrossLeaf(Square square, int[] values) {
        return square.side + values[0] + Leaves.decliningLeaf(values) + square.side + values[0];
    }

    static void copiesWithInlineChecks(int[] from, int[] to, int length) { System.arraycopy(from, 1, to, 0, length); }

    static void copiesFewBytesInline(char[] from, char[] to) { System.arraycopy(from, 1, to, 0, 5); }

    static synchronized int locksOnce(int x) { return lockedAgain(x); }

    static synchronized int lockedAgain(int x) { return counter += x; }

    static int sinksToRareUse(int x, int y) {
        int product = x * y;
        if (x > 0) counter = product;
        return y;
    }

    static Integer boxesFromCacheOrHeap(int x) { return x; }

    static int linksAtRunTime(Square square) { return counter + square.area(); }

    static int selectsMaximum(int a, int b, int c) { return (a > b ? a : b) + (c < 0 ? -c : 3); }

    static int provesRanges(int[] table, int hash) {
        return table.length > 8 ? table[hash & 7] + table[hash & (table.length - 1)] + (hash >>> 1) % 4 : 0;
    }

    static void loopHoistsAndCarries(Square square, int[] values) {
        while (values[square.side] != 0) square.side += counter;
    }

    static int loopKeepsLoadBehindNullTest(int x) {
        Table table = new Table();
        while (x > 0) x -= table.slots.length;
        return x;
    }

    static int loopUnrollsFully(int[] values) {
        int sum = 0;
        for (int i = 0; i < 3; i++) sum += values[i];
        return sum;
    }

    static int loopUnswitches(int x, int mode) {
        while (x > 0) x = mode > 0 ? x / mode : x - 1;
        return x;
    }

    static int loopLosesRangeChecks(int[] values, int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) hash = 31 * hash + values[i + 1];
        return hash;
    }

    static void loopChecksOverlap(float[] to, float[] from, int shift) {
        for (int i = 0; i < to.length; i++) to[i] = 2 * from[i + shift];
    }

    static int loopAddsTermsFirst(int from, int to) {
        int sum = 0;
        for (int i = from; i < to; i++) sum += (i << 5 | i >>> 27) / 7;
        return sum;
    }

    static int shortLoopLosesPoll(int[] values, int from, int to) {
        int sum = 0;
        for (int i = from; i < to; i++) sum += values[i];
        return sum;
    }

    static int marksDetour(int x) {
        if (x > 0) counter = x;
        else counter++;
        return counter;
    }
}
