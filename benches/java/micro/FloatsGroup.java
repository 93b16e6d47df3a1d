/** Floating-point loops. */
public class FloatsGroup {
    @Sizes(10_000)
    public static Operation integrate(int steps) {
        return () -> {
            double area = 0, step = 1.0 / steps;
            for (int i = 0; i < steps; i++) {
                double x = (i + 0.5) * step;
                area += Math.sqrt(1 - x * x) * step + step / (1 + x * x);
            }
            return Double.doubleToLongBits(area);
        };
    }

    @Sizes({4, 120})
    public static Operation matrixProduct(int n) {
        double[][] a = new double[n][], b = new double[n][], product = new double[n][n];
        for (int i = 0; i < n; i++) {
            a[i] = Inputs.doubles(n, i);
            b[i] = Inputs.doubles(n, n + i);
        }
        return () -> {
            double trace = 0;
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < n; j++) {
                    double sum = 0;
                    for (int k = 0; k < n; k++) sum += a[i][k] * b[k][j];
                    product[i][j] = sum;
                }
                trace += product[i][i];
            }
            return Double.doubleToLongBits(trace);
        };
    }

    @Sizes(4096)
    public static Operation mixSignals(int length) {
        float[] left = new float[length], right = new float[length], mixed = new float[length];
        for (int i = 0; i < length; i++) {
            left[i] = i % 100 / 100f;
            right[i] = i % 37 / 37f;
        }
        return () -> {
            for (int i = 0; i < length; i++) mixed[i] = 0.7f * left[i] + 0.3f * right[i];
            return Float.floatToIntBits(mixed[length / 2] + mixed[length - 1]);
        };
    }

    static class Body {
        double x, y, vx, vy, mass;

        Body(double[] values) {
            x = values[0];
            y = values[1];
            mass = values[2];
        }

        void attract(Body other, double time) {
            double dx = other.x - x, dy = other.y - y, squared = dx * dx + dy * dy + 0.01;
            double pull = time * other.mass / (squared * Math.sqrt(squared));
            vx += dx * pull;
            vy += dy * pull;
        }
    }

    @Sizes(12)
    public static Operation gravity(int count) {
        double[][] start = new double[count][];
        for (int i = 0; i < count; i++) start[i] = Inputs.doubles(3, 1_000_003L * i);
        return () -> {
            Body[] bodies = new Body[count];
            for (int i = 0; i < count; i++) bodies[i] = new Body(start[i]);
            for (int step = 0; step < 50; step++) {
                for (Body body : bodies) {
                    for (Body other : bodies) if (other != body) body.attract(other, 0.01);
                }
                for (Body body : bodies) {
                    body.x += 0.01 * body.vx;
                    body.y += 0.01 * body.vy;
                }
            }
            return Double.doubleToLongBits(bodies[0].x + bodies[count - 1].y);
        };
    }

    @Sizes(1000)
    public static Operation transcendentals(int count) {
        double[] times = Inputs.doubles(count, 1);
        return () -> {
            double sum = 0;
            for (double t : times) sum += Math.exp(-t) * Math.sin(20 * t) + Math.log(1 + t) + Math.pow(t, 1.5);
            // The last bit of these functions may differ between VMs, and between tiers.
            return Math.round(sum * 1e4);
        };
    }
}
