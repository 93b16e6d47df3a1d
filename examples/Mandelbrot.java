import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Draws the Mandelbrot set. With --print-compilation, watch escapeTime get compiled as the rows appear. */
public class Mandelbrot {
    static final int WIDTH = 78, HEIGHT = 26, LIMIT = 100_000;
    static final String SHADES = " .:-=+*#%";

    record Complex(double re, double im) {
        Complex squaredPlus(Complex c) {
            return new Complex(re * re - im * im + c.re, 2 * re * im + c.im);
        }

        double normSquared() {
            return re * re + im * im;
        }
    }

    static int escapeTime(Complex c) {
        int steps = 0;
        for (Complex z = c; steps < LIMIT && z.normSquared() <= 4; z = z.squaredPlus(c)) steps++;
        return steps;
    }

    static String shade(int column, int row) {
        int steps = escapeTime(new Complex(-2.1 + 2.8 * column / WIDTH, -1.2 + 2.4 * row / HEIGHT));
        return steps == LIMIT ? "@" : String.valueOf(SHADES.charAt(Math.min(steps / 3, SHADES.length() - 1)));
    }

    public static void main(String[] arguments) {
        for (int y = 1; y < HEIGHT; y++) {
            int row = y;
            System.out.println(IntStream.range(0, WIDTH).mapToObj(x -> shade(x, row)).collect(Collectors.joining()));
        }
        System.out.println("Drawn by " + System.getProperty("java.vm.name") + " on JDK " + Runtime.version().feature());
    }
}
