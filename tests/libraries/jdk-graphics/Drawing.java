import java.awt.*;
import java.awt.color.ColorSpace;
import java.awt.geom.*;
import java.awt.image.*;
import java.io.*;
import java.util.Arrays;
import javax.imageio.ImageIO;

public class Drawing {
    static void show(String label, BufferedImage image) {
        int width = image.getWidth();
        System.out.println(label + " " + Arrays.hashCode(image.getRGB(0, 0, width, image.getHeight(), null, 0, width)));
    }

    public static void main(String[] arguments) throws IOException {
        BufferedImage image = new BufferedImage(400, 300, BufferedImage.TYPE_INT_RGB);
        Graphics2D pen = image.createGraphics();
        pen.setPaint(new GradientPaint(0, 0, Color.ORANGE, 400, 300, Color.BLUE));
        pen.fillRect(0, 0, 400, 300);
        pen.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        pen.setStroke(new BasicStroke(2.5f, BasicStroke.CAP_ROUND, BasicStroke.JOIN_MITER, 4, new float[] {9, 4}, 0));
        for (int i = 0; i < 1500; i++) {
            pen.setColor(new Color(i * 0x10305 | 0x60000000, true));
            pen.draw(new CubicCurve2D.Double(i % 400, 0, 400, i % 300, 0, 150, i * 7 % 400, 300));
            pen.fill(new Ellipse2D.Double(i * 13 % 400, i * 29 % 300, 20, 12));
        }
        show("shapes", image);
        pen.setColor(Color.WHITE);
        pen.setFont(new Font(Font.SERIF, Font.BOLD, 28));
        pen.drawString("Waltz, bad nymph", 20, 150);
        pen.draw(new java.awt.font.TextLayout("office", pen.getFont(), pen.getFontRenderContext()).getOutline(null));
        show("text", image);
        show("blurred", new ConvolveOp(new Kernel(2, 2, new float[] {.25f, .25f, .25f, .25f})).filter(image, null));
        show("scaled", new AffineTransformOp(AffineTransform.getScaleInstance(.5, .5), AffineTransformOp.TYPE_BICUBIC)
                .filter(image, null));
        show("grey", new ColorConvertOp(ColorSpace.getInstance(ColorSpace.CS_GRAY), null).filter(image, null));
        for (String format : new String[] {"png", "jpeg"}) {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            ImageIO.write(image, format, file);
            show(format, ImageIO.read(new ByteArrayInputStream(file.toByteArray())));
        }
    }
}
