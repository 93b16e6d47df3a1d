import io.netty.bootstrap.*;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;
import io.netty.channel.epoll.*;
import java.net.InetAddress;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32;

public class Echo {
    static final int MESSAGES = 4000, SIZE = 1500;

    @ChannelHandler.Sharable
    static class Mirror extends ChannelInboundHandlerAdapter {
        @Override public void channelRead(ChannelHandlerContext context, Object message) { context.writeAndFlush(message); }
    }

    static class Checksum extends SimpleChannelInboundHandler<ByteBuf> {
        final CompletableFuture<Long> result = new CompletableFuture<>();
        final CRC32 checksum = new CRC32();
        int remaining = MESSAGES * SIZE;

        @Override protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
            checksum.update(bytes.nioBuffer());
            remaining -= bytes.readableBytes();
            if (remaining == 0) result.complete(checksum.getValue());
        }
    }

    public static void main(String[] arguments) throws Exception {
        Epoll.ensureAvailability();
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, EpollIoHandler.newFactory());
        try {
            Channel server = new ServerBootstrap().group(group).channel(EpollServerSocketChannel.class)
                    .childHandler(new Mirror()).bind(InetAddress.getLoopbackAddress(), 0).sync().channel();
            Checksum checksum = new Checksum();
            Channel client = new Bootstrap().group(group).channel(EpollSocketChannel.class).handler(checksum)
                    .connect(server.localAddress()).sync().channel();
            Random random = new Random(1);
            byte[] message = new byte[SIZE];
            for (int i = 0; i < MESSAGES; i++) {
                random.nextBytes(message);
                client.writeAndFlush(client.alloc().directBuffer(SIZE).writeBytes(message));
            }
            System.out.println(client.getClass().getSimpleName() + " " + checksum.result.get(60, TimeUnit.SECONDS));
        } finally {
            group.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
        }
    }
}
