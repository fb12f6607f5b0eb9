// Makes Mono's runtime look at its precompiled code: lazy calls, faults, unwinding and collections.
using System;
using System.Collections.Generic;
using System.Text;
using System.Threading;

struct Weight : IComparable<Weight>
{
    public int Grams;
    public int CompareTo(Weight other) { return Grams.CompareTo(other.Grams); }
    public override string ToString() { return Grams + " g"; }
}

static class Managed
{
    static string Outcome(Func<object> body)
    {
        try {
            return body().ToString();
        } catch (Exception error) {
            return error.GetType().Name;
        }
    }

    static T Least<T>(List<T> items) where T : IComparable<T>
    {
        items.Sort((left, right) => left.CompareTo(right));
        return items[0];
    }

    static string Work(int seed)
    {
        var random = new Random(seed);
        var weights = new List<Weight>();
        var names = new Dictionary<string, byte[]>();
        for (int i = 0; i < 20000; i++) {
            weights.Add(new Weight { Grams = random.Next() });
            names["name" + i % 500] = new byte[random.Next(2000)];
            if (i % 5000 == 0)
                GC.Collect();
        }
        var text = new StringBuilder().Append(Least(weights)).Append(' ');
        text.Append(Least(new List<string>(names.Keys)));
        foreach (var body in new Func<object>[] {
                     () => int.Parse("many"), () => names["absent"], () => weights[-1],
                     () => (new string[1])[0].Length, () => Math.DivRem(seed, 0, out seed),
                     () => decimal.Divide(seed, 0) })
            text.Append(' ').Append(Outcome(body));
        return text.ToString();
    }

    static void Main()
    {
        var results = new string[4];
        var threads = new Thread[results.Length];
        for (int i = 0; i < threads.Length; i++) {
            int index = i;
            threads[i] = new Thread(() => results[index] = Work(index));
            threads[i].Start();
        }
        foreach (var thread in threads)
            thread.Join();
        Console.WriteLine(string.Join("\n", results));
    }
}
