package main

func init() {
	workloads["call"] = func(scale float64) result { return overShapes(scale, callAll) }
	workloads["assert"] = func(scale float64) result { return overShapes(scale, assertAll) }
	workloads["convert"] = func(scale float64) result { return overShapes(scale, convertAll) }
	workloads["box"] = box
}

const shapeCount = 1024

type (
	shape   interface{ area() uint64 }
	polygon interface{ corners() uint64 }
	square  struct{ side uint64 }
	oblong  struct{ width, height uint64 }
	circle  struct{ radius uint64 }
)

func (s *square) area() uint64    { return s.side * s.side }
func (s *square) corners() uint64 { return 4 }
func (o *oblong) area() uint64    { return o.width * o.height }
func (c *circle) area() uint64    { return 3 * c.radius * c.radius }

// overShapes repeats a pass over an array in which three types take turns.
func overShapes(scale float64, round func([]shape) uint64) result {
	kinds, shapes := []shape{&square{2}, &oblong{3, 4}, &circle{5}}, make([]shape, shapeCount)
	for i := range shapes {
		shapes[i] = kinds[i%3]
	}
	rounds, sum := scaled(200_000, scale), uint64(0)
	for range rounds {
		sum += round(shapes)
	}
	return result{ops: rounds * shapeCount, check: sum}
}

func callAll(shapes []shape) (sum uint64) {
	for _, s := range shapes {
		sum += s.area()
	}
	return sum
}

func assertAll(shapes []shape) (sum uint64) {
	for _, s := range shapes {
		if value, ok := s.(*square); ok {
			sum += value.side
		}
	}
	return sum
}

func convertAll(shapes []shape) (sum uint64) {
	for _, s := range shapes {
		if value, ok := s.(polygon); ok {
			sum += value.corners()
		}
	}
	return sum
}

func box(scale float64) result {
	boxes, count := make([]any, shapeCount), scaled(30_000_000, scale)
	for i := range uint64(count) {
		boxes[i%shapeCount] = i
	}
	return result{ops: count, check: boxes[0].(uint64)}
}
