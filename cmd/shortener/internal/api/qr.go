package api

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/boombuler/barcode"
	"github.com/boombuler/barcode/qr"
)

const (
	modulePixels = 10
	// A reader needs four blank modules round the code.
	marginPixels = 4 * modulePixels
)

func drawQR(text string) (image.Image, error) {
	code, err := qr.Encode(text, qr.M, qr.Auto)
	if err != nil {
		return nil, err
	}
	side := code.Bounds().Dx() * modulePixels
	if code, err = barcode.Scale(code, side, side); err != nil {
		return nil, err
	}
	picture := image.NewPaletted(image.Rect(0, 0, side+2*marginPixels, side+2*marginPixels), color.Palette{color.White, color.Black})
	draw.Draw(picture, picture.Bounds().Inset(marginPixels), code, image.Point{}, draw.Src)
	return picture, nil
}
