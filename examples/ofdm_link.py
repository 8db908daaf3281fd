"""An OFDM link over channels from roomwave, simulated with Sionna PHY: plots the error rate against Eb/N0.

uv pip install sionna
python examples/ofdm_link.py --links 200 -o error_rate.png
"""

import argparse

import numpy as np
import torch
from matplotlib.figure import Figure
from sionna import phy

import roomwave

BITS_PER_SYMBOL, CODE_RATE = 4, 0.5
EBNO_DB = np.arange(0, 16.5, 2)


def traced_channels(links: int) -> tuple[torch.Tensor, torch.Tensor]:
    """(a, tau) from an access point to receivers all over the example office, each with a V and an H antenna."""
    predictor = roomwave.Predictor(roomwave.load_scene("example:office"), frequency_hz=5.5e9)
    rx_m = np.random.default_rng(0).uniform((1, 1, 1.2), (25, 19, 1.2), (links, 3))
    paths = predictor.paths((10, 10, 2.7), rx_m, max_paths=50)
    a, tau = paths.links(paths.counts > 0).to_sionna()
    return torch.from_numpy(a), torch.from_numpy(tau)


def error_rates(a: torch.Tensor, tau: torch.Tensor) -> np.ndarray:  # [Eb/N0, 3]: uncoded bits, coded bits, blocks
    """One block a link at each Eb/N0: 16-QAM and 5G LDPC on 64 subcarriers in 20 MHz, with an estimated channel."""
    grid = phy.ofdm.ResourceGrid(
        num_ofdm_symbols=8,
        fft_size=64,
        subcarrier_spacing=312.5e3,
        cyclic_prefix_length=16,
        pilot_pattern="kronecker",
        pilot_ofdm_symbol_indices=[1, 6],
    )
    coded_bits = int(grid.num_data_symbols) * BITS_PER_SYMBOL
    encoder = phy.fec.ldpc.LDPC5GEncoder(int(coded_bits * CODE_RATE), coded_bits)
    decoder = phy.fec.ldpc.LDPC5GDecoder(encoder, num_iter=12)
    mapper, demapper = phy.mapping.Mapper("qam", BITS_PER_SYMBOL), phy.mapping.Demapper("app", "qam", BITS_PER_SYMBOL)
    estimator = phy.ofdm.LSChannelEstimator(grid, interpolation_type="lin_time_avg")
    equaliser = phy.ofdm.LMMSEEqualizer(grid, phy.mimo.StreamManagement(np.array([[1]]), 1))

    # Each link is scaled to unit power, so that Eb/N0 is what its receiver sees and only the fading differs.
    frequencies = phy.channel.subcarrier_frequencies(grid.fft_size, grid.subcarrier_spacing)
    channel = phy.channel.cir_to_ofdm_channel(
        frequencies, a.to(frequencies.device), tau.to(frequencies.device), normalize=True
    )

    rates = []
    for ebno_db in EBNO_DB:
        noise = phy.utils.ebnodb2no(float(ebno_db), BITS_PER_SYMBOL, CODE_RATE, grid)
        bits = phy.mapping.BinarySource()([len(a), 1, 1, encoder.k])
        codewords = encoder(bits)
        received = phy.channel.ApplyOFDMChannel()(phy.ofdm.ResourceGridMapper(grid)(mapper(codewords)), channel, noise)
        llr = demapper(*equaliser(received, *estimator(received, noise), noise))
        wrong = decoder(llr) != bits
        rates.append([float(errors.float().mean()) for errors in ((llr > 0) != codewords.bool(), wrong, wrong.any(-1))])
    return np.array(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plot an OFDM link's error rate in the example office.")
    parser.add_argument("--links", type=int, default=200, help="how many receivers to draw")
    parser.add_argument("--output", "-o", default="error_rate.png")
    options = parser.parse_args()

    phy.config.seed = 0
    rates = error_rates(*traced_channels(options.links))
    print("Eb/N0, dB  uncoded BER  coded BER     BLER")
    for ebno_db, (uncoded, coded, blocks) in zip(EBNO_DB, rates, strict=True):
        print(f"{ebno_db:9.0f}  {uncoded:11.5f}  {coded:9.5f}  {blocks:7.3f}")

    figure = Figure(figsize=(7, 4.5), dpi=140, layout="constrained")
    axes = figure.subplots()
    axes.semilogy(EBNO_DB, np.where(rates > 0, rates, np.nan), "o-", label=["Bits, uncoded", "Bits, coded", "Blocks"])
    axes.set(xlabel="Eb/N0 (dB)", ylabel="Error rate", title="16-QAM OFDM in the example office, 5.5 GHz")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(options.output)
    print(f"Wrote {options.output}.")


if __name__ == "__main__":
    main()
