// Hot enough to be compiled by HotSpot, with threads, garbage and null checks that use SIGSEGV.
import java.util.stream.IntStream;

public class Work {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return -1;
        }
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 1_000_000).parallel()
                .mapToLong(i -> length(i % 100_000 == 99_999 ? null : "key-" + i)).sum());
    }
}
