select split_part(target, '/', 2), quantile_disc(ms, 0.5), quantile_disc(ms, 0.99) from {ACCESS}
group by 1
