import java.util.*;
import java.util.function.IntUnaryOperator;

/** Calls of each polymorphism, and recursion. */
public class CallsGroup {
    interface Shape { int area(); }
    abstract static class Figure implements Shape { public abstract int area(); }

    static class Square extends Figure {
        final int side;
        Square(int side) { this.side = side; }
        public int area() { return side * side; }
    }

    static class Rectangle extends Figure {
        final int width, height;
        Rectangle(int width, int height) { this.width = width; this.height = height; }
        public int area() { return width * height; }
    }

    static class Triangle extends Rectangle {
        Triangle(int base, int height) { super(base, height); }
        public int area() { return super.area() / 2; }
    }

    static class Circle extends Figure {
        final int radius;
        Circle(int radius) { this.radius = radius; }
        public int area() { return radius * radius * 355 / 113; }
    }

    static Figure[] figures(int count, int kinds) {
        return Arrays.stream(Inputs.ints(count, 100)).mapToObj(n -> switch (n % kinds) {
            case 0 -> new Square(n);
            case 1 -> new Rectangle(n, n + 3);
            case 2 -> new Triangle(n, 7);
            default -> new Circle(n);
        }).toArray(Figure[]::new);
    }

    static Operation totalArea(Figure[] figures) {
        return () -> {
            long total = 0;
            for (Figure figure : figures) total += figure.area();
            return total;
        };
    }

    @Sizes(1000) public static Operation monomorphic(int count) { return totalArea(figures(count, 1)); }
    @Sizes(1000) public static Operation bimorphic(int count) { return totalArea(figures(count, 2)); }
    @Sizes(1000) public static Operation megamorphic(int count) { return totalArea(figures(count, 4)); }

    @Sizes(1000)
    public static Operation megamorphicInterface(int count) {
        List<Shape> shapes = new ArrayList<>(Arrays.asList(figures(count, 4)));
        return () -> {
            long total = 0;
            for (Shape shape : shapes) total += shape.area();
            return total;
        };
    }

    static int clamp(int value, int low, int high) { return Math.max(low, Math.min(value, high)); }
    static int blend(int hash, int value) { return hash * 31 + clamp(value & 1023, 100, 900); }

    @Sizes(1000)
    public static Operation staticHelpers(int count) {
        return () -> {
            int hash = 0;
            for (int i = 0; i < count; i++) hash = blend(hash, i);
            return hash;
        };
    }

    @Sizes(1000)
    public static Operation composedLambdas(int count) {
        IntUnaryOperator discount = price -> price - price / 10, tax = price -> price * 120 / 100;
        IntUnaryOperator bill = discount.andThen(tax).andThen(price -> price + count).andThen(Math::abs);
        int[] prices = Inputs.ints(count, 10_000);
        return () -> {
            long total = 0;
            for (int price : prices) total += bill.applyAsInt(price);
            return total;
        };
    }

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    @Sizes(22) public static Operation recursiveFibonacci(int n) { return () -> fibonacci(n); }

    static int placements(int[] columns, int row) {
        if (row == columns.length) return 1;
        int found = 0;
        for (int column = 0; column < columns.length; column++) {
            if (!isSafe(columns, row, column)) continue;
            columns[row] = column;
            found += placements(columns, row + 1);
        }
        return found;
    }

    static boolean isSafe(int[] columns, int row, int column) {
        for (int above = 0; above < row; above++) {
            if (columns[above] == column || Math.abs(columns[above] - column) == row - above) return false;
        }
        return true;
    }

    @Sizes(8) public static Operation recursiveQueens(int n) { return () -> placements(new int[n], 0); }
}
