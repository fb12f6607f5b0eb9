// Goroutines whose stacks grow and move. cgo makes the program dynamic, so the preload is loaded.
package main

// __attribute__((noinline)) int triple(int value) { return 3 * value; }
import "C"
import "fmt"

func depth(n int) int {
	if n == 0 {
		return int(C.triple(1))
	}
	return depth(n-1) + 1
}

func main() {
	results := make(chan int)
	for i := 0; i < 50; i++ {
		go func(n int) { results <- depth(n * 1000) }(i)
	}
	sum := 0
	for i := 0; i < 50; i++ {
		sum += <-results
	}
	fmt.Println(sum)
}
