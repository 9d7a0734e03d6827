from app.flight.comparing.stock import Stock
from app.flight.review.review import Review
from tests.support.stored_flights import store_flight


def test_a_car_that_the_edge_always_cuts_is_moving_only_if_it_moves(tmp_path):
    def boxes_at(time_s):
        left = 40 * time_s  # the picture's edge, which passes over both
        return [(1, (left, 100, 90, 140)), (2, (left, 200, 90 + left, 240))]

    folder = store_flight(tmp_path / "a", 2, 4, boxes_at, camera_x=lambda time_s: 40 * time_s)
    with Review(folder) as review:
        stock = Stock(review, lambda share: None)
        assert [each.xyxy[1] for each in stock.standing] == [100]
        assert len(stock.moving) == 1
